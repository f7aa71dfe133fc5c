/**
 * Reads dense, multiple and sparse vectors from requests, and shows them in replies.
 */

import { shortFloat } from '../../short-float.js';
import type { Served } from '../collections/served-collections.js';
import { isObject } from '../json.js';
import { serverLimits } from '../options.js';
import { invalidBody, malformed, Refusal, unsupported } from '../refusal.js';
import { type DenseSpace, findSpace, normalized, type Space } from './spaces.js';

export interface Sparse {
  indices: number[];
  values: number[];
}

/** The vectors of a multivector lie end to end. */
export type AnyVector = Float32Array | Sparse;

/** A point's vectors, by their spaces. */
export type Vectors = Map<Space, AnyVector>;

const largestIndex = 2 ** 32 - 1;

function readNumbers(value: unknown): Float32Array {
  if (!Array.isArray(value)) throw malformed('a vector must be a list of numbers.');
  const numbers = new Float32Array(value.length);
  for (let index = 0; index < value.length; index++) {
    const number = typeof value[index] === 'bigint' ? Number(value[index]) : value[index];
    if (typeof number !== 'number') throw malformed('a vector must be a list of numbers.');
    numbers[index] = number;
    if (!Number.isFinite(numbers[index])) throw malformed(`${number} in a vector is no finite float32 number.`);
  }
  return numbers;
}

function readRow(value: unknown, { size, bytes }: DenseSpace): Float32Array {
  if (Array.isArray(value) && value.length !== size) {
    throw malformed(`Vector dimension error: expected dim: ${size}, got ${value.length}`);
  }
  const row = readNumbers(value);
  return bytes ? row.map((number) => Math.trunc(Math.min(255, Math.max(0, number)))) : row;
}

function readDense(value: unknown, space: DenseSpace): Float32Array {
  if (isObject(value)) throw malformed('Conversion between sparse and regular vectors failed');
  if (!Array.isArray(value) || !Array.isArray(value[0])) return readRow(value, space);
  if (!space.multi) throw malformed('Conversion between multi and regular vectors failed');
  if (value.length * space.size > serverLimits.multivectorNumbers) {
    throw new Refusal('too_large', `A multivector takes at most ${serverLimits.multivectorNumbers} numbers in all.`);
  }
  const rows = new Float32Array(value.length * space.size);
  for (const [index, row] of value.entries()) rows.set(readRow(row, space), index * space.size);
  return rows;
}

function readSparse(value: unknown): Sparse {
  if (!isObject(value)) throw malformed('Conversion between sparse and regular vectors failed');
  const { indices } = value;
  if (
    !Array.isArray(indices) ||
    indices.some((index) => !Number.isInteger(index) || index < 0 || index > largestIndex)
  ) {
    throw malformed(`a sparse vector's \`indices\` must be a list of whole numbers from 0 to ${largestIndex}.`);
  }
  if (indices.length > serverLimits.sparseEntries) {
    throw new Refusal('too_large', `A sparse vector takes at most ${serverLimits.sparseEntries} entries.`);
  }
  const values = readNumbers(value.values);
  if (values.length !== indices.length)
    throw invalidBody("a sparse vector's `values` must be the same length as `indices`.");
  if (new Set(indices).size < indices.length) throw invalidBody("a sparse vector's `indices` must be unique.");
  const order = indices.map((_, position) => position).sort((one, other) => indices[one] - indices[other]);
  return { indices: order.map((position) => indices[position]), values: order.map((position) => values[position]) };
}

function refuseInference(value: unknown): void {
  if (isObject(value) && typeof value.model === 'string') throw unsupported('inference', 'Send the vector itself.');
}

export function readVector(value: unknown, space: Space): AnyVector {
  refuseInference(value);
  return space.sparse ? readSparse(value) : readDense(value, space);
}

/** What a write gives under each name. The plain vector may stand bare. */
export function bySpace(given: unknown, served: Served): [Space, unknown][] {
  refuseInference(given);
  const named = isObject(given) ? Object.entries(given) : [['', given] as const];
  const kept = named.filter(([name]) => !served.state.ignoredVectors?.includes(name));
  return kept.map(([name, value]) => [findSpace(name, served), value]);
}

export function readVectors(given: unknown, served: Served): Vectors {
  return new Map(bySpace(given, served).map(([space, value]) => [space, readVector(value, space)]));
}

export function readWithVector(selector: boolean | string[] | null | undefined, served: Served): Space[] {
  if (!Array.isArray(selector)) return selector ? served.spaces.all : [];
  return [...new Set(selector.map((name) => findSpace(name, served)))];
}

export function rowsOf(vector: Float32Array, { size }: DenseSpace): Float32Array[] {
  return Array.from({ length: vector.length / size }, (_, row) => vector.subarray(row * size, (row + 1) * size));
}

/** Qdrant keeps a Cosine vector at length 1, so that is what it returns, and what it averages. */
export function asQdrantKeeps(vector: AnyVector, space: Space): AnyVector {
  if (space.sparse || space.distance !== 'Cosine' || space.bytes) return vector;
  const result = new Float32Array((vector as Float32Array).length);
  for (const [index, row] of rowsOf(vector as Float32Array, space).entries())
    result.set(normalized(row), index * space.size);
  return result;
}

function showVector(vector: AnyVector, space: Space): unknown {
  if (space.sparse) return { indices: (vector as Sparse).indices, values: (vector as Sparse).values.map(shortFloat) };
  const rows = rowsOf(asQdrantKeeps(vector, space) as Float32Array, space).map((row) => Array.from(row, shortFloat));
  return space.multi ? rows : rows[0];
}

/** A point that has the plain vector and no other shows it bare. */
export function showVectors(vectors: Vectors): unknown {
  const shown = [...vectors].map(([space, vector]) => [space.name, showVector(vector, space)] as const);
  return shown.length === 1 && shown[0][0] === '' ? shown[0][1] : Object.fromEntries(shown);
}
