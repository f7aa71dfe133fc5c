/**
 * A query by vectors: the nearest to one, a recommendation, or a discovery. Each names examples, as vectors or as the ids
 * of points, and has a rule that scores a point by its likeness to them. The rules are those of Qdrant 1.18.3.
 */

import { sum } from '../../sum.js';
import type { Served } from '../collections/served-collections.js';
import type { Failures } from '../failures.js';
import { pointOf, recordId, vectorOf } from '../qdrant/parts.js';
import { missingPoint } from '../qdrant/points.js';
import type { Space } from '../qdrant/spaces.js';
import { type AnyVector, asQdrantKeeps, type Sparse } from '../qdrant/vectors.js';
import { Refusal } from '../refusal.js';
import { inTurns, mapInSteps, type Steps } from '../turns.js';
import { similarity } from './similarity.js';

export type Rule = 'nearest' | 'average_vector' | 'best_score' | 'sum_scores' | 'discover' | 'context';

/** A string is the id of a point, until `lookUp` has put its vector there. */
export type Example = AnyVector | string;

/** Under `discover` and `context`, the positive and the negative at one position are a pair. */
export interface Examples<Item = Example> {
  rule: Rule;
  space: Space;
  /** Where the vectors of the ids are. */
  source: { served: Served; space: Space };
  target: Item[];
  positive: Item[];
  negative: Item[];
}

const float32Epsilon = 2 ** -23;

export function isOneVector({ rule }: Examples): boolean {
  return rule === 'nearest' || rule === 'average_vector';
}

export function idsIn({ target, positive, negative }: Examples): string[] {
  return [...target, ...positive, ...negative].filter((example) => typeof example === 'string');
}

/** Reads one record for each id. One that is missing gets a stand-in, so that the query goes on as it would have. */
export async function lookUp(examples: Examples, failures: Failures): Promise<Examples<AnyVector>> {
  const [ids, { served, space }] = [idsIn(examples), examples.source];
  const wanted = ids.map((id) => recordId(id, space.part));
  const records = ids.length === 0 ? [] : await served.collection.get(wanted, { withVector: !space.sparse });
  const standIn = space.sparse ? { indices: [], values: [] } : new Float32Array(space.size).fill(1);
  const vectors = await inTurns(
    mapInSteps(records, (record, position) => {
      const vector = record && vectorOf(pointOf(record, space.part), space);
      if (vector) return asQdrantKeeps(vector, space);
      failures.add(record ? missingVector(ids[position], space) : missingPoint(ids[position]));
      return standIn;
    }),
  );
  const [target, positive, negative] = [examples.target, examples.positive, examples.negative].map((list) =>
    list.map((example) => (typeof example === 'string' ? vectors[ids.indexOf(example)] : example)),
  );
  if (examples.rule !== 'average_vector') return { ...examples, target, positive, negative };
  const mean = !space.sparse && space.multi ? joined(positive, negative) : averaged(positive, negative);
  return { ...examples, target: [await inTurns(mean)], positive: [], negative: [] };
}

function missingVector(id: string, { name }: Space): Refusal {
  return new Refusal('missing_point', `Not found: Vector with name \`${name}\` for point ${id}`);
}

/** The mean of the positives, moved away from that of the negatives by as much again. */
function* averaged(positive: AnyVector[], negative: AnyVector[]): Steps<AnyVector> {
  const positiveWeight = (negative.length > 0 ? 2 : 1) / positive.length;
  const weighted = [...positive, ...negative].map((vector, position) => ({
    vector,
    weight: position < positive.length ? positiveWeight : -1 / negative.length,
  }));
  if (positive[0] instanceof Float32Array) {
    const totals = new Float64Array(positive[0].length);
    yield* mapInSteps(weighted, ({ vector, weight }) => {
      for (let index = 0; index < totals.length; index++) totals[index] += weight * (vector as Float32Array)[index];
    });
    return Float32Array.from(totals);
  }
  const sums = new Map<number, number>();
  yield* mapInSteps(weighted, ({ vector, weight }) => {
    const { indices, values } = vector as Sparse;
    for (const [position, index] of indices.entries())
      sums.set(index, (sums.get(index) ?? 0) + weight * values[position]);
  });
  return { indices: [...sums.keys()], values: [...sums.values()] };
}

/** Qdrant's average of multivectors: all the vectors of the positives, and the opposites of those of the negatives. */
function* joined(positive: AnyVector[], negative: AnyVector[]): Steps<AnyVector> {
  const all = [...positive, ...(yield* mapInSteps(negative, oppositeOf))] as Float32Array[];
  const result = new Float32Array(sum(all.map(({ length }) => length)));
  let start = 0;
  for (const vector of all) {
    result.set(vector, start);
    start += vector.length;
    yield;
  }
  return result;
}

function oppositeOf(vector: AnyVector): Float32Array {
  return (vector as Float32Array).map((number) => -number);
}

export function probeCount(examples: Examples): number {
  return isOneVector(examples) ? 1 : examples.target.length + (examples.positive.length || examples.negative.length);
}

/** The vectors near which the best points are sought. With only negatives to go by, those are their opposites. */
export function probesOf({ target, positive, negative }: Examples<AnyVector>): Float32Array[] {
  return [...target, ...(positive.length > 0 ? positive : negative.map(oppositeOf))] as Float32Array[];
}

function squashed(value: number): number {
  return value / (1 + Math.abs(value));
}

function betweenZeroAndOne(value: number): number {
  return (squashed(value) + 1) / 2;
}

function* likenesses(stored: AnyVector, examples: AnyVector[], space: Space): Steps<number[]> {
  const values: number[] = [];
  for (const example of examples) values.push(yield* similarity(space, example, stored));
  return values;
}

/** Higher is better, so a distance comes out as its negative. */
export function* scoreOf(stored: AnyVector, examples: Examples<AnyVector>): Steps<number> {
  const { rule, space } = examples;
  const [target] = yield* likenesses(stored, examples.target, space);
  if (isOneVector(examples)) return !space.sparse && space.distance === 'Euclid' ? -Math.sqrt(-target) : target;
  const positive = yield* likenesses(stored, examples.positive, space);
  const negative = yield* likenesses(stored, examples.negative, space);
  if (rule === 'sum_scores') return sum(positive) - sum(negative);
  if (rule === 'best_score') {
    const [best, worst] = [Math.max(...positive), Math.max(...negative)];
    return best > worst ? betweenZeroAndOne(best) : -betweenZeroAndOne(worst);
  }
  const leads = positive.map((value, pair) => value - negative[pair]);
  if (rule === 'discover') return sum(leads.map(Math.sign)) + betweenZeroAndOne(target);
  return sum(leads.map((lead) => squashed(Math.min(lead - float32Epsilon, 0))));
}
