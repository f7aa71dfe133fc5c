/**
 * Payload indexes. With automatic filters every field is indexed already, so a client's index is only a note of its type,
 * which says how to compare UUIDs, dates and words. Without them, it is one of the library's filter fields.
 */

import type { FieldType, Filter, SettingChanges } from '../../index.js';
import { propertiesWith, type Served } from '../collections/served-collections.js';
import { isObject } from '../json.js';
import { malformed, Refusal, unsupported } from '../refusal.js';
import { allOf } from './filter-size.js';
import { firstParts, partKey, refuseMarks } from './parts.js';
import { exactPath, parsePath } from './paths.js';
import { keepsTextApart } from './payload.js';
import { readTextOptions, type TextOptions } from './text-match.js';

/** Any Qdrant field may hold a list, and frameworks do put lists in keyword fields; hence `tags`. */
const fieldTypes = new Map<unknown, FieldType>([
  ['keyword', 'tags'],
  ['uuid', 'tags'],
  ['integer', 'number'],
  ['float', 'number'],
  ['bool', 'boolean'],
  ['datetime', 'datetime'],
]);

const indexTypes: Record<FieldType, string> = {
  keyword: 'keyword',
  tags: 'keyword',
  number: 'float',
  boolean: 'bool',
  datetime: 'datetime',
};

const typeNames = [...fieldTypes.keys(), 'text', 'geo'];

/** What a value must be for Qdrant to count its point as indexed. A keyword or a text is any value. */
const countedValues: Record<string, object> = {
  integer: { $elemMatch: { $gte: -Number.MAX_VALUE } },
  float: { $elemMatch: { $gte: -Number.MAX_VALUE } },
  bool: { $in: [true, false] },
  datetime: { $elemMatch: { $gte: '0000-01-01' } },
};
const anyValue = { $elemMatch: { $nin: [] } };

function entryOf<Value>(record: Record<string, Value> | undefined, key: string): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

function without<Value>(record: Record<string, Value> | undefined, key: string): Record<string, Value> {
  return Object.fromEntries(Object.entries(record ?? {}).filter(([name]) => name !== key));
}

export function needAutoFilter(feature: string, { settings }: Served): void {
  if (settings.autoFilter) return;
  const remedy = 'Turn them on with "onyx configure --url URL COLLECTION --auto-filter".';
  throw unsupported(`${feature} in a collection without automatic filters`, remedy);
}

export function declaredType(key: string, { settings }: Served): FieldType | undefined {
  return entryOf(settings.filterFields, key);
}

export function textOptionsOf(key: string, { state }: Served): TextOptions | undefined {
  return entryOf(state.textIndexes, key);
}

/** Qdrant's name for the type of a key's index, if it has one. */
export function indexTypeOf(key: string, served: Served): string | undefined {
  const [asked, type] = [entryOf(served.state.indexes, key), declaredType(key, served)];
  if (type === undefined) return served.settings.autoFilter ? asked : undefined;
  const isList = type === 'tags' || type === 'keyword';
  // The field may have been given another type since, through the library.
  const stillFits =
    fieldTypes.get(asked) === (isList ? 'tags' : type) || (isList && (asked === 'integer' || asked === 'text'));
  return stillFits ? asked : indexTypes[type];
}

function readTypeName(schema: unknown): string {
  const name = isObject(schema) ? schema.type : schema;
  if (!typeNames.includes(name)) throw malformed(`\`field_schema\` must be one of ${typeNames.join(', ')}.`);
  if (isObject(schema) && schema.lookup === false && schema.range === false) {
    throw new Refusal('out_of_range', "Validation error: the 'lookup' and 'range' capabilities can't be both disabled");
  }
  return name as string;
}

function fieldTypeFor(key: string, name: string, schema: unknown, served: Served): FieldType | undefined {
  const existing = declaredType(key, served);
  const type = name === 'integer' && isObject(schema) && schema.range === false ? 'tags' : fieldTypes.get(name);
  if (type === undefined) needAutoFilter(`a \`${name}\` payload index`, served);
  if (/["[\]]/.test(key)) needAutoFilter(`brackets or quotes in the key \`${key}\``, served);
  if (type === undefined || (served.settings.autoFilter && existing === undefined)) return existing;
  // An operator who declared the field as `keyword` chose the column that takes less memory.
  return type === 'tags' && existing === 'keyword' ? existing : type;
}

/** Memory keeps the long strings of a key only while it has a text index. */
function keepingText(key: string, isKept: boolean, { settings: { autoFilter } }: Served): SettingChanges {
  const path = exactPath(parsePath(key));
  const kept = (isObject(autoFilter) && (autoFilter.text as string[] | undefined)) || [];
  if (kept.includes(path) === isKept) return {};
  return { autoFilter: { text: isKept ? [...kept, path] : kept.filter((other) => other !== path) } };
}

export async function createIndex(served: Served, key: string, schema: unknown): Promise<void> {
  const { settings, state } = served;
  refuseMarks([parsePath(key)[0] as string], served);
  if (key === 'text' && keepsTextApart(served)) {
    const remedy = "It is the record's text, which filters do not see. If it is metadata here, use onyx configure.";
    throw unsupported('an index on `text` in a collection that the library made', remedy);
  }
  const name = readTypeName(schema);
  const type = fieldTypeFor(key, name, schema, served);
  const words = name === 'text' ? readTextOptions(schema) : undefined;
  const isSameField = type === declaredType(key, served);
  const isSameText = JSON.stringify(words) === JSON.stringify(textOptionsOf(key, served));
  // Clients ask for their indexes again at every start, and that must not touch the vault.
  if (isSameField && isSameText && entryOf(state.indexes, key) === name) return;
  const textIndexes = { ...without(state.textIndexes, key), ...(words && { [key]: words }) };
  await served.collection.configure({
    properties: propertiesWith(served, { indexes: { ...state.indexes, [key]: name }, textIndexes }),
    ...(type && !isSameField && { filterFields: { ...settings.filterFields, [key]: type } }),
    ...keepingText(key, words !== undefined, served),
  });
}

export async function deleteIndex(served: Served, key: string): Promise<void> {
  const { settings, state } = served;
  refuseMarks([key], served);
  if (indexTypeOf(key, served) === undefined) return;
  const notes = { indexes: without(state.indexes, key), textIndexes: without(state.textIndexes, key) };
  await served.collection.configure({
    properties: propertiesWith(served, notes),
    ...(declaredType(key, served) && { filterFields: without(settings.filterFields, key) }),
    ...(textOptionsOf(key, served) && keepingText(key, false, served)),
  });
}

/** Qdrant's `payload_schema`. */
export async function describeIndexes(served: Served): Promise<object> {
  const keys = new Set([...Object.keys(served.settings.filterFields), ...Object.keys(served.state.indexes ?? {})]);
  const schema = [];
  for (const key of keys) {
    const type = indexTypeOf(key, served);
    if (type === undefined || key === partKey) continue;
    const filled: Filter = declaredType(key, served)
      ? { [key]: anyValue }
      : { [exactPath(parsePath(key))]: countedValues[type] ?? anyValue };
    schema.push([key, { data_type: type, points: await served.collection.count(allOf(filled, firstParts(served))) }]);
  }
  return Object.fromEntries(schema);
}
