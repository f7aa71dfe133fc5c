// A record's sparse vectors are stored with its text and metadata, as one run of bytes: its own length in four bytes,
// and for each vector the length of its name in one, the name, the number of entries in four, the indices, the values.
import { OnyxError, quote } from '../../errors.js';
import { isPlainObject } from '../../search/filter/condition.js';
import type { Sparse } from '../../search/text/term-indexes.js';
import { sum } from '../../sum.js';
import { checkKeys, invalid } from '../api/arguments.js';
import { limits } from '../api/limits.js';

export type SparseByName = Record<string, Sparse>;

const MOST_INDEX = 2 ** 32 - 1;
const LENGTH_BYTES = 4;

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);
}

function checkEntry(index: unknown, value: unknown, what: () => string): [number, number] {
  if (typeof index !== 'number' || !Number.isInteger(index) || index < 0 || index > MOST_INDEX) {
    throw invalid(`${what()} has the index ${quote(index)}. Use whole numbers from 0 to ${MOST_INDEX}.`);
  }
  if (typeof value !== 'number' || !Number.isFinite(Math.fround(value))) {
    throw invalid(`${what()} has ${quote(value)} at index ${index}. Values must be finite float32 numbers.`);
  }
  return [index, Math.fround(value)];
}

/** A copy, sorted by index, with its values rounded as they are stored. */
function checkVector(given: unknown, what: () => string): Sparse {
  const { indices, values } = (given ?? {}) as Record<string, unknown>;
  if (!isList(indices) || !isList(values)) {
    throw invalid(`${what()} must be { indices, values }, two lists of numbers, but is ${quote(given)}.`);
  }
  checkKeys(given as object, ['indices', 'values'], 'a sparse vector');
  if (indices.length !== values.length) {
    throw invalid(
      `${what()} has ${indices.length} indices and ${values.length} values. Give one value for each index.`,
    );
  }
  if (indices.length > limits.sparseEntries) {
    const message = `${what()} has ${indices.length} entries; the limit is ${limits.sparseEntries}. Keep the largest.`;
    throw new OnyxError('TOO_LARGE', message);
  }
  const entries = Array.from(indices, (index, place) => checkEntry(index, values[place], what));
  entries.sort((one, other) => one[0] - other[0]);
  const repeated = entries.find(([index], place) => place > 0 && index === entries[place - 1][0]);
  if (repeated) throw invalid(`${what()} has the index ${repeated[0]} twice. Add up its values first.`);
  return { indices: entries.map(([index]) => index), values: entries.map(([, value]) => value) };
}

export function checkSparseName(name: string): string {
  if (name.isWellFormed() && Buffer.byteLength(name) <= limits.nameBytes) return name;
  throw invalid(`${quote(name)} cannot name a sparse vector. Use up to ${limits.nameBytes} bytes of well-formed text.`);
}

/** As `checkSparse`, but it keeps the names whose vectors are `null`. */
export function checkSparseChanges(given: unknown, owner: () => string): Record<string, Sparse | null> {
  if (!isPlainObject(given) || isList(given.indices)) {
    throw invalid(`${owner()} has ${quote(given)} as sparse. Give vectors by name: { name: { indices, values } }.`);
  }
  const entries = Object.entries(given).filter(([, vector]) => vector !== undefined);
  return Object.fromEntries(
    entries.map(([name, vector]) => [
      checkSparseName(name),
      vector === null ? null : checkVector(vector, () => `${owner()}: its sparse vector ${quote(name)}`),
    ]),
  );
}

/** Undefined if none is left. */
export function withoutNulls(vectors: Record<string, Sparse | null>): SparseByName | undefined {
  const entries = Object.entries(vectors).filter((entry): entry is [string, Sparse] => entry[1] !== null);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function checkSparse(given: unknown, owner: () => string): SparseByName | undefined {
  return given === undefined || given === null ? undefined : withoutNulls(checkSparseChanges(given, owner));
}

export function checkDeclared(names: string[], declared: object | undefined, owner: () => string): void {
  const stranger = names.find((name) => !Object.hasOwn(declared ?? {}, name));
  if (stranger === undefined) return;
  const known =
    Object.keys(declared ?? {})
      .map(quote)
      .join(', ') || 'none';
  throw invalid(
    `${owner()} has the sparse vector ${quote(stranger)}, which is not among the sparseVectors (${known}). Declare it with configure.`,
  );
}

export function encodeSparse(vectors: SparseByName | undefined): Buffer | undefined {
  if (!vectors) return undefined;
  const entries = Object.entries(vectors);
  const sizes = entries.map(([name, { indices }]) => 1 + Buffer.byteLength(name) + LENGTH_BYTES + 8 * indices.length);
  const bytes = Buffer.allocUnsafe(LENGTH_BYTES + sum(sizes));
  let at = bytes.writeUInt32LE(bytes.length, 0);
  for (const [name, { indices, values }] of entries) {
    bytes[at] = bytes.write(name, at + 1);
    at = bytes.writeUInt32LE(indices.length, at + 1 + bytes[at]);
    for (const index of indices) at = bytes.writeUInt32LE(index, at);
    for (const value of values) at = bytes.writeFloatLE(value, at);
  }
  return bytes;
}

function malformedSparse(): OnyxError {
  return new OnyxError('CORRUPT', 'A stored sparse vector is malformed. Restore a backup.');
}

/** The length of the run that begins at `start`. */
export function sparseBytesAt(bytes: Buffer, start: number): number {
  if (start + LENGTH_BYTES > bytes.length) throw malformedSparse();
  return bytes.readUInt32LE(start);
}

function* vectorsIn(bytes: Buffer): Generator<{ name: string; count: number; start: number }, void> {
  for (let at = LENGTH_BYTES; at < bytes.length; ) {
    const nameEnd = at + 1 + bytes[at];
    const [count, start] = [sparseBytesAt(bytes, nameEnd), nameEnd + LENGTH_BYTES];
    if (start + 8 * count > bytes.length) throw malformedSparse();
    yield { name: bytes.toString('utf8', at + 1, nameEnd), count, start };
    at = start + 8 * count;
  }
}

export function sparseNamesIn(bytes: Buffer | undefined): string[] {
  return bytes ? Array.from(vectorsIn(bytes), ({ name }) => name) : [];
}

export function decodeSparse(bytes: Buffer | undefined): SparseByName | undefined {
  if (!bytes) return undefined;
  const entries = Array.from(vectorsIn(bytes), ({ name, count, start }): [string, Sparse] => {
    const vector: Sparse = { indices: [], values: [] };
    for (let place = 0; place < count; place++) {
      vector.indices.push(bytes.readUInt32LE(start + 4 * place));
      vector.values.push(bytes.readFloatLE(start + 4 * (count + place)));
    }
    return [name, vector];
  });
  return Object.fromEntries(entries);
}
