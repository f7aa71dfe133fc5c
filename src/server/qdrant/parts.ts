/**
 * How a point lies in the library's records: one for each dense vector of its collection, whether the point has that
 * vector or not, so that the host cannot tell. Each holds the whole payload, so that a filter applies to any of them, and
 * beside it up to three marks. A point with the one vector of its collection is a plain record with no marks.
 */

import type { Filter, Metadata, NewRecord, PartialRecord } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import { malformed, unsupported } from '../refusal.js';
import { embed, type Space } from './spaces.js';
import type { AnyVector, Sparse, Vectors } from './vectors.js';

/** A filter field. A first part has none, or `bare` without its vector. A later part has its number, or `unused`. */
export const partKey = 'onyx:part';
/** The names of the point's vectors, if its collection has several. */
const namesKey = 'onyx:vectors';
/** The numbers of a multivector, as float32 in base64. */
const multiKey = 'onyx:multivector';
const markKeys = [partKey, namesKey, multiKey];

export const barePoints: Filter = { [partKey]: 'bare' };

/** A point as far as it has been read. */
export interface Point {
  id: string;
  /** Any one of its records. It gives the payload. */
  record: PartialRecord;
  /** The records that were read for their vectors, by part. */
  parts: (PartialRecord | undefined)[];
  /** Higher is better. */
  score: number;
  /** The value that it was ordered by. */
  orderValue?: number;
}

/** The ids of a collection with parts are integers and UUIDs, so none of them holds a `#`. */
export function recordId(id: string, part: number): string {
  return part === 0 ? id : `${id}#${part}`;
}

export function recordIds(ids: string[], { spaces: { parts } }: Served): string[] {
  return parts === 1 ? ids : ids.flatMap((id) => Array.from({ length: parts }, (_, part) => recordId(id, part)));
}

export function pointOf(record: PartialRecord, part: number, score = 1): Point {
  const parts = [];
  parts[part] = record;
  return { id: part === 0 ? record.id : record.id.slice(0, record.id.indexOf('#')), record, parts, score };
}

/** Matches one record of every point. Undefined if there are no others. */
export function firstParts({ spaces }: Served): Filter | undefined {
  if (spaces.parts === 1) return undefined;
  return { [partKey]: { $nin: ['unused', ...spaces.dense.map(({ part }) => part)] } };
}

/** Matches the records that hold a vector in this part. */
export function holdersOf(part: number): Filter {
  return { [partKey]: part === 0 ? { $exists: false } : part };
}

/** Matches all the records of the points that have this vector. */
export function havingVector(space: Space, { spaces, state, settings }: Served): Filter {
  if (!space.sparse && !state.vectors) return { $id: { $exists: true } };
  if (!space.sparse && spaces.parts === 1) return { [partKey]: { $ne: 'bare' } };
  if (state.vectors && settings.autoFilter) return { [namesKey]: { $in: [space.name] } };
  throw unsupported('`has_vector` in this collection', 'It needs one that a client created, with automatic filters.');
}

export function isMarked({ state }: Served): boolean {
  return state.vectors !== undefined;
}

export function refuseMarks(keys: string[], served: Served): void {
  const taken = isMarked(served) && markKeys.find((key) => keys.includes(key));
  if (taken) throw malformed(`the payload key \`${taken}\` is the server's own. Choose another.`);
}

export function withoutMarks(metadata: Metadata): Metadata {
  const { [partKey]: _part, [namesKey]: _names, [multiKey]: _numbers, ...payload } = metadata;
  return payload;
}

export function marksOf(metadata: Metadata): Metadata {
  return Object.fromEntries(markKeys.filter((key) => key in metadata).map((key) => [key, metadata[key]]));
}

export function holdsVector({ metadata }: PartialRecord): boolean {
  return metadata?.[partKey] !== 'bare' && metadata?.[partKey] !== 'unused';
}

export function vectorOf({ parts }: Point, space: Space): AnyVector | undefined {
  const record = parts[space.part];
  if (!record) return undefined;
  if (space.sparse)
    return record.sparse && Object.hasOwn(record.sparse, space.name) ? record.sparse[space.name] : undefined;
  if (!holdsVector(record)) return undefined;
  if (!space.multi) return record.vector?.subarray(0, space.size);
  return new Float32Array(Uint8Array.from(Buffer.from(record.metadata?.[multiKey] as string, 'base64')).buffer);
}

/** What some new vectors, and the loss of others, do to one record of a point. */
export interface PartChange {
  vector?: Float32Array;
  sparse?: Record<string, Sparse | null>;
  marking: Marking;
}

/** A change to a record's marks. */
export interface Marking {
  /** A mark that is null is taken away. */
  marks: Metadata;
  /** If the collection has several vectors: all their names, and those that the point gains and loses. */
  names?: { all: string[]; given: string[]; removed: string[] };
}

export function changeOfPart(part: number, given: Vectors, removed: Space[], served: Served): PartChange {
  const { spaces, settings } = served;
  const own = spaces.dense.at(part);
  const vector = own && (given.get(own) as Float32Array | undefined);
  const isRemoved = own !== undefined && removed.includes(own);
  if (isRemoved && !isMarked(served)) {
    throw unsupported('a point without its dense vector in this collection', 'It needs one with automatic filters.');
  }
  if (isRemoved) served.shared.noteBarePoint();
  const marks: Metadata = {};
  if (isRemoved) Object.assign(marks, { [partKey]: part === 0 ? 'bare' : 'unused', [multiKey]: null });
  if (vector && isMarked(served)) marks[partKey] = part === 0 ? null : part;
  if (vector && own.multi)
    marks[multiKey] = Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength).toString('base64');
  const change: PartChange = { marking: { marks, names: namesOf(given, removed, served) } };
  if (vector && !own.multi) change.vector = embed(vector, own, settings, 'stored');
  else if (isRemoved) change.vector = new Float32Array(settings.dimensions);
  const sparse = part === 0 ? [...given.keys(), ...removed].filter((space) => space.sparse) : [];
  if (sparse.length > 0)
    change.sparse = Object.fromEntries(sparse.map((space) => [space.name, (given.get(space) as Sparse) ?? null]));
  return change;
}

function namesOf(given: Vectors, removed: Space[], served: Served): Marking['names'] {
  const { all, dense } = served.spaces;
  if (!isMarked(served) || (all.length === 1 && dense.length === 1)) return undefined;
  const named = (spaces: Space[]): string[] => spaces.map(({ name }) => name);
  return { all: named(all), given: named([...given.keys()]), removed: named(removed) };
}

export function withMarks(metadata: Metadata, { marks, names }: Marking): Metadata {
  const result = { ...metadata, ...marks };
  for (const key of Object.keys(marks)) if (marks[key] === null) delete result[key];
  if (!names) return result;
  const before = (metadata[namesKey] ?? []) as string[];
  const stays = (name: string): boolean => before.includes(name) && !names.removed.includes(name);
  result[namesKey] = names.all.filter((name) => names.given.includes(name) || stays(name));
  return result;
}

/** The records of a whole point. */
export function recordsOf(
  id: string,
  vectors: Vectors,
  contents: Pick<NewRecord, 'text' | 'metadata'>,
  served: Served,
): NewRecord[] {
  const lacked = served.spaces.dense.filter((space) => !vectors.has(space));
  return Array.from({ length: served.spaces.parts }, (_, part) => {
    const {
      vector = new Float32Array(served.settings.dimensions),
      sparse,
      marking,
    } = changeOfPart(part, vectors, lacked, served);
    const metadata = withMarks(contents.metadata ?? {}, marking);
    const isEmpty = contents.metadata === undefined && Object.keys(metadata).length === 0;
    return {
      id: recordId(id, part),
      vector,
      text: contents.text,
      metadata: isEmpty ? undefined : metadata,
      sparse: sparse as NewRecord['sparse'],
    };
  });
}
