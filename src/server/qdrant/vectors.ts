/**
 * A collection has one dense vector, with or without a name. This reads it from requests, and shows it and its scores.
 */

import type { Metric } from '../../index.js';
import { shortFloat } from '../../short-float.js';
import { isObject } from '../json.js';
import { malformed, unsupported } from '../refusal.js';
import type { Served } from '../served-collections.js';

/** Refuses any name but that of the collection's one vector. */
export function checkVectorName(name: unknown, { state }: Served): void {
  const own = state.vectorName ?? '';
  if ((name ?? '') === own) return;
  if (state.ignoredVectors?.includes(name as string)) {
    throw unsupported('sparse vectors', `Under --ignore-sparse-vectors, \`${name}\` was never stored.`);
  }
  const known = own === '' ? 'has no name' : `is named \`${own}\``;
  throw malformed(
    `Not existing vector name error: ${typeof name === 'string' ? name : ''}. This collection's vector ${known}.`,
  );
}

export function readDenseVector(value: unknown, { settings }: Served): number[] {
  if (isObject(value)) {
    throw unsupported(
      'indices' in value ? 'sparse vectors' : 'inference',
      'Send a dense vector, as a list of numbers.',
    );
  }
  if (!Array.isArray(value)) throw malformed('a vector must be a list of numbers.');
  if (Array.isArray(value[0])) throw unsupported('multivectors');
  if (value.length !== settings.dimensions) {
    throw malformed(`Vector dimension error: expected dim: ${settings.dimensions}, got ${value.length}`);
  }
  for (let index = 0; index < value.length; index++) {
    if (typeof value[index] === 'bigint') value[index] = Number(value[index]);
    if (typeof value[index] !== 'number') throw malformed('a vector must be a list of numbers.');
  }
  return value;
}

/** What a write gives for the collection's one vector, whether it stands bare or under its name. */
export function pickOwnVector(value: unknown, served: Served): unknown {
  if (!isObject(value)) {
    checkVectorName('', served);
    return value;
  }
  const { vectorName = '', ignoredVectors } = served.state;
  if (typeof value.model === 'string') throw unsupported('inference', 'Send a dense vector, as a list of numbers.');
  for (const name of Object.keys(value)) if (!ignoredVectors?.includes(name)) checkVectorName(name, served);
  if (!Object.hasOwn(value, vectorName)) throw unsupported('a point without its dense vector');
  return value[vectorName];
}

export function readWithVector(selector: boolean | string[] | null | undefined, served: Served): boolean {
  if (!Array.isArray(selector)) return selector ?? false;
  for (const name of selector) checkVectorName(name, served);
  return selector.length > 0;
}

export function normalized(vector: ArrayLike<number>): Float32Array {
  let squares = 0;
  for (let index = 0; index < vector.length; index++) squares += vector[index] * vector[index];
  const length = Math.sqrt(squares) || 1;
  const result = new Float32Array(vector.length);
  for (let index = 0; index < vector.length; index++) result[index] = vector[index] / length;
  return result;
}

/** Qdrant keeps a cosine collection's vectors at length 1, and its clients expect them back so. */
export function showVector(vector: Float32Array, { settings, state }: Served): number[] | Record<string, number[]> {
  const values = Array.from(settings.metric === 'cosine' ? normalized(vector) : vector, shortFloat);
  return state.vectorName ? { [state.vectorName]: values } : values;
}

/** Qdrant's score: a similarity for Cosine and Dot, and the distance itself for Euclid. */
export function scoreOf(distance: number, metric: Metric): number {
  return shortFloat({ cosine: 1 - distance, dot: -distance, l2: distance }[metric]);
}
