/**
 * Reads the queries that name vectors: `nearest`, `recommend`, `discover` and `context`.
 */

import { isObject } from '../json.js';
import { serverLimits } from '../options.js';
import { objectOf } from '../qdrant/conditions.js';
import { readId } from '../qdrant/ids.js';
import type { Space } from '../qdrant/spaces.js';
import { readVector } from '../qdrant/vectors.js';
import { badRequest, malformed, Refusal, unsupported } from '../refusal.js';
import type { Example, Examples, Rule } from './examples.js';

export const vectorQueries = ['nearest', 'recommend', 'discover', 'context'];

type Given = Pick<Examples<unknown>, 'rule' | 'target' | 'positive' | 'negative'>;

function listOf(value: unknown, name: string): unknown[] {
  if (value == null || Array.isArray(value)) return value ?? [];
  throw malformed(`\`${name}\` must be a list of vectors and ids.`);
}

function readRecommendation(value: unknown): Given {
  const given = objectOf(value, '`recommend`');
  const [positive, negative] = [listOf(given.positive, 'positive'), listOf(given.negative, 'negative')];
  const rule = (given.strategy ?? 'average_vector') as Rule;
  if (!['average_vector', 'best_score', 'sum_scores'].includes(rule)) {
    throw malformed('`strategy` must be average_vector, best_score or sum_scores.');
  }
  if (positive.length === 0 && (rule === 'average_vector' || negative.length === 0)) {
    throw badRequest('At least one positive example is required, or a negative one under another strategy.');
  }
  return { rule, target: [], positive, negative };
}

function readPairs(value: unknown): Pick<Given, 'positive' | 'negative'> {
  const pairs = (isObject(value) ? [value] : listOf(value, 'context')).map((pair) => objectOf(pair, 'a pair'));
  return { positive: pairs.map((pair) => pair.positive), negative: pairs.map((pair) => pair.negative) };
}

function readGiven(kind: string, value: unknown): Given {
  if (kind === 'nearest') return { rule: 'nearest', target: [value], positive: [], negative: [] };
  if (kind === 'recommend') return readRecommendation(value);
  if (kind === 'discover') {
    const { target, context } = objectOf(value, '`discover`');
    return { rule: 'discover', target: [target], ...readPairs(context) };
  }
  const pairs = readPairs(value);
  if (pairs.positive.length === 0) throw badRequest('A discovery needs a target, or at least one pair as its context.');
  return { rule: 'context', target: [], ...pairs };
}

function checkSource(space: Space, source: Space): void {
  if (space.sparse && source.sparse) return;
  if (space.sparse || source.sparse || space.multi !== source.multi) {
    throw malformed('the vector of `lookup_from` is of another kind than the one that is searched.');
  }
  if (space.size !== source.size)
    throw malformed(`Vector dimension error: expected dim: ${space.size}, got ${source.size}`);
}

export function readExamples(kind: string, value: unknown, space: Space, source: Examples['source']): Examples {
  const { rule, ...lists } = readGiven(kind, value);
  if (lists.positive.length + lists.negative.length > serverLimits.examples) {
    throw new Refusal('too_large', `A query takes at most ${serverLimits.examples} examples.`);
  }
  if (space.sparse && rule !== 'nearest' && rule !== 'average_vector') throw unsupported(`${rule} for sparse vectors`);
  checkSource(space, source.space);
  const read = (example: unknown): Example => {
    if (example == null) throw malformed(`\`${kind}\` needs a vector or the id of a point.`);
    return typeof example === 'object' ? readVector(example, space) : readId(example, source.served.state);
  };
  return {
    rule,
    space,
    source,
    target: lists.target.map(read),
    positive: lists.positive.map(read),
    negative: lists.negative.map(read),
  };
}
