/**
 * Finds points in the collection, for the stages that have no prefetch. Each function makes the same calls whatever it
 * finds, and holds back a failure for the end of the request.
 */

import { randomBytes } from 'node:crypto';
import type { Filter, Hit, ListOptions } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import type { Failures } from '../failures.js';
import { allOf } from '../qdrant/filter-size.js';
import { compareIds } from '../qdrant/ids.js';
import { holdersOf, holdsVector, isMarked, type Point, pointOf, vectorOf } from '../qdrant/parts.js';
import { type DenseSpace, embed, type SparseSpace } from '../qdrant/spaces.js';
import type { AnyVector, Sparse } from '../qdrant/vectors.js';
import { inTurns, nextTurn, type Steps } from '../turns.js';
import { type Examples, probesOf, scoreOf } from './examples.js';
import { listPoints } from './order.js';
import { candidateRows, isDirect, pageRows, type Setting } from './stage.js';

export interface Run extends Setting {
  failures: Failures;
}

export interface Wanted {
  filter: Filter | undefined;
  rows: number;
  withVector: boolean;
}

/** The most records that a small collection has room for, beyond a fixed capacity that it has not filled. */
export const mostSmallRecords = 8192;

export function bestOf(points: Point[], rows: number): Point[] {
  return points.sort((one, other) => other.score - one.score || compareIds(one.id, other.id)).slice(0, rows);
}

export function distinct(points: Point[]): Point[] {
  return [...new Map(points.map((point) => [point.id, point])).values()];
}

export function withRandomScores(points: Point[]): Point[] {
  return points.map((point) => ({ ...point, score: Math.random(), orderValue: undefined }));
}

/** Those of the points that have the vector, with their scores. */
export function* scored(points: Point[], examples: Examples<AnyVector>): Steps<Point[]> {
  const results: Point[] = [];
  for (const point of points) {
    const vector = vectorOf(point, examples.space);
    if (vector) results.push({ ...point, score: yield* scoreOf(vector, examples), orderValue: undefined });
  }
  return results;
}

export async function holders({ part }: DenseSpace, served: Served): Promise<Filter | undefined> {
  const areAll = !isMarked(served) || (served.spaces.parts === 1 && !(await served.shared.mayHaveBarePoints()));
  return areAll ? undefined : holdersOf(part);
}

export function findListed(
  order: Pick<ListOptions, 'orderBy' | 'after'>,
  wanted: Wanted,
  { served, failures }: Run,
): Promise<Point[]> {
  const { filter, rows: limit, withVector } = wanted;
  return failures.attempt(async () => (await listPoints(served, { ...order, filter, limit, withVector })).points, []);
}

function findHits(vector: Float32Array, space: DenseSpace, wanted: Wanted, { served, failures }: Run): Promise<Hit[]> {
  return failures.attempt(async () => {
    const filter = allOf(wanted.filter, await holders(space, served));
    const query = embed(vector, space, served.settings, 'query');
    const hits = await served.collection.search(query, { k: wanted.rows, filter, withVector: wanted.withVector });
    // The first point without a vector may have been written since `holders` looked.
    return isMarked(served) ? hits.filter(holdsVector) : hits;
  }, []);
}

export function findSparse(
  vector: Sparse,
  { name }: SparseSpace,
  wanted: Wanted,
  { served, failures }: Run,
): Promise<Point[]> {
  const { filter, rows: k, withVector } = wanted;
  return failures.attempt(async () => {
    const hits = await served.collection.query({ sparse: { [name]: vector }, k, filter, withVector });
    return hits.map((hit) => pointOf(hit, 0, hit.score));
  }, []);
}

/** The best of all the records of a small collection. The number of pages follows from its capacity. */
async function bestOfAll(
  readPage: (after: string | undefined) => Promise<{ points: Point[]; next: string | undefined }>,
  rows: number,
  { smallCapacity = 0, failures }: Run,
): Promise<Point[]> {
  let best: Point[] = [];
  let after: string | undefined;
  // A collection has somewhat more slots than its capacity.
  for (let read = 0; read < pageRows / 2 + 1.25 * Math.min(smallCapacity, mostSmallRecords); read += pageRows) {
    if (read > 0) await nextTurn();
    const { points, next } = await failures.attempt(() => readPage(after), { points: [], next: undefined });
    if (read === 0 || after !== undefined) [best, after] = [bestOf([...best, ...points], rows), next];
  }
  return best;
}

export async function findByVectors(examples: Examples<AnyVector>, wanted: Wanted, run: Run): Promise<Point[]> {
  const [{ space, target }, { served }] = [examples, run];
  if (space.sparse) return findSparse(target[0] as Sparse, space, wanted, run);
  if (isDirect(examples, served)) {
    const hits = await findHits(target[0] as Float32Array, space, wanted, run);
    return hits.map((hit) => pointOf(hit, space.part, Number(space.distance === 'Cosine') - hit.distance));
  }
  if (run.smallCapacity !== undefined) {
    return bestOfAll(
      async (after) => {
        const filter = allOf(wanted.filter, await holders(space, served));
        const { records, next } = await served.collection.list({ filter, limit: pageRows, after });
        return {
          points: await inTurns(
            scored(
              records.map((record) => pointOf(record, space.part)),
              examples,
            ),
          ),
          next,
        };
      },
      wanted.rows,
      run,
    );
  }
  const around = { filter: wanted.filter, rows: candidateRows(wanted.rows), withVector: true };
  const hits: Hit[][] = [];
  for (const probe of probesOf(examples)) hits.push(await findHits(probe, space, around, run));
  const candidates = distinct(hits.flat().map((hit) => pointOf(hit, space.part)));
  return bestOf(await inTurns(scored(candidates, examples)), wanted.rows);
}

/** In a large collection, a run of points from a random place in the library's own order, which is that of keyed hashes. */
export async function findRandom(wanted: Wanted, run: Run): Promise<Point[]> {
  const { filter, rows, withVector } = wanted;
  if (run.smallCapacity !== undefined) {
    return bestOfAll(
      async (after) => {
        const { points, next } = await listPoints(run.served, { filter, limit: pageRows, after, withVector });
        return { points: withRandomScores(points), next };
      },
      rows,
      run,
    );
  }
  const toTheEnd = await findListed({ after: randomBytes(12).toString('hex') }, wanted, run);
  const fromTheStart = await findListed({}, wanted, run);
  return bestOf(withRandomScores(distinct([...toTheEnd, ...fromTheStart]).slice(0, rows)), rows);
}
