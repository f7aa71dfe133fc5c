import { mapBreathing } from '../../breather.js';
import { OnyxError, quote } from '../../errors.js';
import { largestIn } from '../../search/codecs/vector-types.js';
import { checkFields } from '../../search/filter/fields.js';
import { checkKeys, invalid, listOf } from '../api/arguments.js';
import { objectToJson } from '../api/json.js';
import { limits } from '../api/limits.js';
import { PADDING_ID, PADDING_RECORD } from '../api/sharding.js';
import type { Id, ImportRecord } from '../api/types.js';
import { bodyBytes, type RecordBody } from './record-body.js';
import { fieldsOf, type Settings } from './settings.js';
import { checkDeclared, checkSparse, encodeSparse, sparseNamesIn } from './sparse.js';

/** `distance` and `score` are let through so that a hit can be stored again. */
const RECORD_KEYS = ['id', 'vector', 'text', 'metadata', 'sparse', 'distance', 'score'];

/** A caller's record, checked and copied. */
export interface CheckedRecord extends RecordBody {
  vector: Float32Array;
}

export function nameOf(id: string, position?: number): string {
  return position === undefined ? `Record ${quote(id)}` : `Record ${quote(id)} (at position ${position})`;
}

export function checkId(id: unknown, position: number): string {
  if (Number.isSafeInteger(id)) return String(id);
  if (typeof id !== 'string' || id === '' || !id.isWellFormed()) {
    throw invalid(
      `The id at position ${position} is ${quote(id)}. Use a non-empty, well-formed string or a safe integer.`,
    );
  }
  return id;
}

export function checkIds(ids: readonly Id[]): string[] {
  return Array.from(listOf(ids, 'ids'), checkId);
}

/** Copies a vector into `into`, whose length is the collection's. `owner` names it, for the message. */
export function copyVector(vector: unknown, into: Float32Array, owner: () => string): Float32Array {
  if (!Array.isArray(vector) && !(ArrayBuffer.isView(vector) && 'length' in vector)) {
    throw invalid(`${owner()} needs a vector, as an array or typed array of numbers, but has ${quote(vector)}.`);
  }
  const values = vector as ArrayLike<unknown>;
  if (values.length !== into.length) {
    throw invalid(
      `${owner()} has ${values.length} dimensions, but the collection has ${into.length}. Use the same model for all vectors.`,
    );
  }
  for (let index = 0; index < into.length; index++) {
    const value = values[index];
    into[index] = typeof value === 'number' ? value : Number.NaN;
    if (Number.isFinite(into[index])) continue;
    throw invalid(
      `${owner()} has ${quote(value)} at index ${index} of its vector. Values must be finite float32 numbers.`,
    );
  }
  return into;
}

export function checkText(text: unknown, owner: () => string): string | undefined {
  if (text === undefined || text === null || typeof text === 'string') return text ?? undefined;
  throw invalid(`${owner()} has ${quote(text)} as its text. Use a string, or put the value in metadata.`);
}

export function checkMetadata(metadata: unknown, owner: () => string): string | undefined {
  if (metadata === undefined || metadata === null) return undefined;
  return objectToJson(metadata, () => `${owner()}: its metadata`);
}

export function checkIsObject(record: unknown, position: number, keys: readonly string[]): void {
  if (typeof record !== 'object' || record === null || Array.isArray(record) || ArrayBuffer.isView(record)) {
    throw invalid(
      `The record at position ${position} is ${quote(record)}. Use an object with ${keys.slice(0, 4).join(', ')}.`,
    );
  }
  checkKeys(record, keys, `the record at position ${position} (your own fields go in metadata)`);
}

/** Checks all that does not depend on settings that can change. `newId` numbers a record that has no id. */
export function checkRecord(
  record: ImportRecord,
  position: number,
  into: Float32Array,
  newId?: () => string,
): CheckedRecord {
  if (record === PADDING_RECORD)
    return { id: PADDING_ID, vector: into.fill(0), text: undefined, metadataJson: undefined };
  checkIsObject(record, position, RECORD_KEYS);
  const id = record.id === undefined && newId ? newId() : checkId(record.id, position);
  const owner = (): string => nameOf(id, position);
  const idBytes = Buffer.byteLength(id);
  if (idBytes > limits.idBytes) {
    throw new OnyxError(
      'TOO_LARGE',
      `${owner()} has an id of ${idBytes} bytes; the limit is ${limits.idBytes}. Shorten it.`,
    );
  }
  const vector = copyVector(record.vector, into, owner);
  return {
    id,
    vector,
    text: checkText(record.text, owner),
    metadataJson: checkMetadata(record.metadata, owner),
    sparseBytes: encodeSparse(checkSparse(record.sparse, owner)),
  };
}

export function checkSize(size: number, { maxRecordBytes, sparseVectors }: Settings, owner: () => string): void {
  if (size <= maxRecordBytes) return;
  throw new OnyxError(
    'TOO_LARGE',
    `${owner()} takes ${size} bytes of ${sparseVectors ? 'sparse vectors, ' : ''}id, text and metadata, but maxRecordBytes is ${maxRecordBytes}. ` +
      'Shorten the record, or raise maxRecordBytes with configure.',
  );
}

export function checkRange(vector: Float32Array, settings: Settings, owner: () => string): void {
  const largest = largestIn(settings.vectorType);
  // Every vector has been through float32 by now.
  if (largest >= largestIn('float32')) return;
  for (let index = 0; index < vector.length; index++) {
    if (Math.abs(vector[index]) <= largest) continue;
    throw invalid(
      `${owner()} has ${vector[index]} at index ${index} of its vector, but ${settings.vectorType} holds at most ±${largest}. ` +
        'Scale the vectors, or use another vectorType.',
    );
  }
}

/** What a check throws, for a caller that has to go on in any case. */
export function refusalBy(check: () => void): OnyxError | undefined {
  try {
    check();
    return undefined;
  } catch (error) {
    if (error instanceof OnyxError) return error;
    throw error;
  }
}

/** The same for a check of each of many items, which pauses for other work. */
export async function firstRefusal<Item>(
  items: readonly Item[],
  check: (item: Item, position: number) => void,
): Promise<OnyxError | undefined> {
  let refusal: OnyxError | undefined;
  await mapBreathing(items, (item, position) => {
    refusal ??= refusalBy(() => check(item, position));
  });
  return refusal;
}

/** Checks a record against the settings in force. */
export function admit(body: RecordBody & { vector?: Float32Array }, settings: Settings, position?: number): void {
  const owner = (): string => nameOf(body.id, position);
  if (body.vector) checkRange(body.vector, settings, owner);
  if (body.sparseBytes) checkDeclared(sparseNamesIn(body.sparseBytes), settings.sparseVectors, owner);
  checkSize(bodyBytes(body), settings, owner);
  const hasFields = Object.keys(settings.filterFields).length > 0;
  if (hasFields && body.metadataJson !== undefined)
    checkFields(fieldsOf(settings), JSON.parse(body.metadataJson), owner);
}

/** How much of `maxRecordBytes` a record takes: its id, text and metadata (as JSON), in UTF-8, and its sparse vectors. A missing id counts as 0. */
export function recordBytes(record: Omit<ImportRecord, 'vector'>): number {
  if (typeof record !== 'object' || record === null) throw invalid(`Expected a record, but got ${quote(record)}.`);
  const { id, text, metadata, sparse } = record;
  const owner = (): string => nameOf(String(id ?? ''));
  return bodyBytes({
    id: String(id ?? ''),
    text: checkText(text, owner),
    metadataJson: checkMetadata(metadata, owner),
    sparseBytes: encodeSparse(checkSparse(sparse, owner)),
  });
}
