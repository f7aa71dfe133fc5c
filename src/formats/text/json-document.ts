/**
 * Finds the records in a file that is one JSON object: the reply of an API, or a table in one of pandas' layouts. Each
 * layout has a function that returns undefined if the object is not of its kind.
 */
import { invalid, quoteAll } from '../problems.js';
import { isUsualName, isVectorName, pickNamed } from '../table/names.js';
import { follow, isSparseVector } from '../table/nested.js';
import { isPlainObject } from '../table/values.js';
import { isPlainlyVector, listLength } from '../table/vector-cell.js';
import type { ReadOptions } from '../types.js';

type Json = Record<string, unknown>;

const chromaFields = ['embeddings', 'documents', 'metadatas', 'distances', 'uris', 'data'];

/** The records in a file that is one JSON object, or undefined if that object is itself a record. */
export function recordsIn(name: string, document: Json, options: ReadOptions): unknown[] | undefined {
  const entries = Object.entries(document);
  if (options.dataset !== undefined) {
    const nested =
      options.dataset.includes('.') || options.dataset.includes('[') ? follow(document, options.dataset) : undefined;
    const chosen = nested?.value ?? document[pickNamed(name, Object.keys(document), options.dataset, '--dataset')];
    if (isPlainObject(chosen)) return recordsIn(name, chosen, { ...options, dataset: undefined }) ?? [chosen];
    return Array.isArray(chosen) ? chosen : [chosen];
  }
  const isVector = ([key, value]: [string, unknown]): boolean =>
    isVectorName(key) || key === options.vectorColumn ? isFlatVector(value) : false;
  // A vocabulary may well have the word "vector" in it.
  if (entries.length > 1 && entries.every(([, value]) => isFlatVector(value)))
    return entries.map(([id, vector]) => ({ id, vector }));
  if (entries.length === 0 || entries.some(isVector)) return undefined;
  if (options.vectorColumn && isFlatVector(follow(document, options.vectorColumn)?.value)) return undefined;
  return (
    splitTable(document) ??
    parallelLists(Object.entries(withoutChromaWrapping(document))) ??
    wrappedRecords(name, entries, options) ??
    recordsById(entries) ??
    keyedObjects(name, entries) ??
    damagedMap(entries)
  );
}

function isFlatVector(value: unknown): boolean {
  return isPlainlyVector(value) && !(Array.isArray(value) && Array.isArray(value[0]));
}

function holdsVectors(value: unknown): value is unknown[] {
  return Array.isArray(value) && value.slice(0, 8).some(isPlainlyVector);
}

/** pandas' `orient='split'`. */
function splitTable({ columns, index, data }: Json): Json[] | undefined {
  if (!Array.isArray(columns) || !Array.isArray(data) || !data.every(Array.isArray)) return undefined;
  return data.map((cells, row) => {
    const record = Object.fromEntries(columns.map((column, place) => [column, cells[place]]));
    return Array.isArray(index) ? { '': index[row], ...record } : record;
  });
}

/**
 * Chroma's `included` lists the fields of the reply, and is no column even if it is as long as one. The reply to a query
 * has one more level of lists, with an entry for each query.
 */
function withoutChromaWrapping(document: Json): Json {
  const { included, ...fields } = document;
  const isChroma =
    Array.isArray(document.ids) && Array.isArray(included) && included.every((field) => chromaFields.includes(field));
  const columns = isChroma ? fields : document;
  if (!Array.isArray(document.ids) || !Array.isArray(document.ids[0]) || !('distances' in document)) return columns;
  return Object.fromEntries(
    Object.entries(columns).map(([key, list]) => [key, Array.isArray(list) ? list.flat() : list]),
  );
}

/** A list for each column, as Chroma and `to_dict('list')` give them. */
function parallelLists(entries: [string, unknown][]): Json[] | undefined {
  const vectors = entries.map(([, value]) => value).find(holdsVectors);
  if (!vectors) return undefined;
  const isShape = (key: string, list: unknown[]): boolean =>
    /shape$/i.test(key) && list[0] === vectors.length && list[1] === listLength(vectors[0]);
  // A list of ids or texts of another length must be refused, not passed over.
  const lists = entries.filter(
    ([key, value]) =>
      Array.isArray(value) && !isShape(key, value) && (value.length === vectors.length || isUsualName(key)),
  ) as [string, unknown[]][];
  const length = Math.max(...lists.map(([, list]) => list.length));
  return Array.from({ length }, (_, row) => Object.fromEntries(lists.map(([key, list]) => [key, list[row]])));
}

/** An answer of an API: `{ "data": [...] }`, `{ "result": { "points": [...] } }`. */
function wrappedRecords(name: string, entries: [string, unknown][], options: ReadOptions): unknown[] | undefined {
  const lists = entries.filter(([, value]) => Array.isArray(value) && isPlainObject(value[0]));
  if (lists.length > 1)
    throw invalid(
      name,
      `the lists ${quoteAll(lists.map(([key]) => key))} could each be the records. Choose with --dataset.`,
    );
  if (lists.length === 1) return lists[0][1] as unknown[];
  const result = entries.find(([key]) => key === 'result')?.[1];
  if (!isPlainObject(result)) return undefined;
  return (
    recordsIn(name, result, options) ??
    (Object.keys(result).some((key) => isUsualName(key, 'vector')) ? [result] : undefined)
  );
}

/** Pinecone's reply to a fetch: `{ "vectors": { "id1": { "values": [...] } }, "namespace": "" }`. */
function recordsById(entries: [string, unknown][]): Json[] | undefined {
  const isRecord = (value: unknown): boolean =>
    isPlainObject(value) &&
    !isSparseVector(value) &&
    Object.entries(value).some(([key, cell]) => isUsualName(key, 'vector') && Array.isArray(cell));
  const objects = entries.filter((entry): entry is [string, Json] => isPlainObject(entry[1]));
  const [, byId] =
    objects.find(([key, object]) => /^(vectors|records)$/.test(key) && isRecord(Object.values(object)[0])) ?? [];
  if (!byId) return undefined;
  // In pandas' default layout, the other columns have the same keys.
  if (objects.some(([, other]) => other !== byId && Object.hasOwn(other, Object.keys(byId)[0]))) return undefined;
  return Object.entries(byId).map(([id, record]) => ({ id, ...(record as Json) }));
}

/** pandas' default, an object for each column; or its `orient='index'`, an object for each row. */
function keyedObjects(name: string, entries: [string, unknown][]): Json[] | undefined {
  if (!entries.every(([, value]) => isPlainObject(value))) return undefined;
  const objects = entries as [string, Json][];
  const cellsOf = (object: Json): unknown[] => Object.values(object).slice(0, 1000);
  if (!objects.some(([, object]) => cellsOf(object).some(isPlainlyVector))) {
    const cause = 'it holds no vectors as lists, and its objects could be the rows of a table or its columns.';
    throw invalid(name, `${cause} Save it as a list of records (in pandas, orient='records').`);
  }
  const isColumn = ([, object]: [string, Json]): boolean => cellsOf(object).every(isPlainlyVector);
  const byRow = Object.keys(objects[0][1]).some((key) => isUsualName(key, 'vector')) || !objects.some(isColumn);
  if (byRow) return objects.map(([key, object]) => ({ '': key, ...object }));
  const labels = new Set(objects.flatMap(([, object]) => Object.keys(object)));
  return Array.from(labels, (label) => ({
    '': label,
    ...Object.fromEntries(objects.map(([key, object]) => [key, object[label]])),
  }));
}

/** A map from ids to vectors of which a few are null or damaged. Read as rows, it is refused with the true cause. */
function damagedMap(entries: [string, unknown][]): Json[] | undefined {
  const lengths = entries.filter(([, value]) => isFlatVector(value)).map(([, vector]) => listLength(vector));
  const isMap =
    lengths.length * 2 > entries.length &&
    new Set(lengths).size === 1 &&
    entries.every(([, value]) => value === null || Array.isArray(value));
  return isMap && lengths.length > 1 ? entries.map(([id, vector]) => ({ id, vector })) : undefined;
}
