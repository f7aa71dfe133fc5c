import { OnyxError, quote } from '../../errors.js';
import { VECTOR_TYPES } from '../../search/codecs/vector-types.js';
import { isPlainObject } from '../../search/filter/condition.js';
import type { Fields } from '../../search/filter/fields.js';
import { INDEX_NAMES } from '../../search/indexes.js';
import type { TermSettings } from '../../search/text/term-indexes.js';
import { fieldOf, invalid, listOf, oneOf, optionsOf, wholeNumber } from '../api/arguments.js';
import { objectToJson } from '../api/json.js';
import { limits } from '../api/limits.js';
import type {
  CollectionSettings,
  Effort,
  FieldType,
  IndexName,
  Metadata,
  Metric,
  Settings as PublicSettings,
  RecordLayout,
  SettingChanges,
  VectorType,
} from '../api/types.js';
import { checkTermSettings } from './term-settings.js';

const METRICS: readonly Metric[] = ['cosine', 'l2', 'dot'];
const FIELD_TYPES: readonly FieldType[] = ['keyword', 'tags', 'number', 'boolean', 'datetime'];
const FIELD_NAME_LENGTH = 255;
const LEAST_DEGREE = 2;
export const DEFAULT_RECORD_BYTES: Record<RecordLayout, number> = { padded: 4096, packed: 65_536 };
export const RECORD_LAYOUTS = Object.keys(DEFAULT_RECORD_BYTES) as RecordLayout[];

/** Settings with every fixed default filled in. */
export interface Settings extends PublicSettings {
  index: IndexName;
  vectorType: VectorType;
  recordLayout: RecordLayout;
  textIndex?: TermSettings['textIndex'];
  sparseVectors?: TermSettings['sparseVectors'];
}

export const SETTING_KEYS = [
  'dimensions',
  'metric',
  'index',
  'vectorType',
  'recordLayout',
  'maxRecordBytes',
  'filterFields',
  'maxTags',
  'textIndex',
  'sparseVectors',
  'autoFilter',
  'properties',
  'capacity',
  'memory',
  'hintBytes',
  'pruningHintBytes',
  'degree',
  'effort',
] as const;

export const EFFORT_KEYS = ['candidates', 'rerank', 'beam', 'scan'] as const;

export function checkEffort(given: Partial<Effort>): Partial<Effort> {
  const effort: Partial<Effort> = {};
  for (const name of EFFORT_KEYS) {
    const most = name === 'scan' ? limits.scan : limits.effort;
    if (given[name] !== undefined) effort[name] = wholeNumber(given[name], name, most);
  }
  return effort;
}

/** What the catalog has to know of the settings. */
export function fieldsOf({ filterFields, maxTags, recordLayout, autoFilter }: Settings): Fields {
  const keptText = typeof autoFilter === 'object' ? autoFilter.text : autoFilter ? [] : undefined;
  return { filterFields, maxTags, packedTags: recordLayout === 'packed', keptText };
}

/** Whether these name a setting that only the graph has. Those of format 1 always do. */
function impliesGraph({ degree, pruningHintBytes }: SettingChanges): boolean {
  return (degree ?? pruningHintBytes ?? undefined) !== undefined;
}

function checkFilterFields(fields: unknown): Record<string, FieldType> {
  if (!isPlainObject(fields))
    throw invalid(`filterFields must be an object such as { user: "keyword" }, not ${quote(fields)}.`);
  const entries = Object.entries(fields).map(([name, type]): [string, FieldType] => {
    if (name.startsWith('$') || name.split('.').includes('') || name.length > FIELD_NAME_LENGTH) {
      throw invalid(
        `${quote(name)} cannot name a filter field. Use up to ${FIELD_NAME_LENGTH} characters, no leading $ and no empty part.`,
      );
    }
    return [name, oneOf(type, FIELD_TYPES, `The type of the filter field ${quote(name)}`)];
  });
  wholeNumber(entries.length, 'The number of filterFields', limits.filterFields, 0);
  return Object.fromEntries(entries);
}

function checkAutoFilter(given: CollectionSettings['autoFilter']): Settings['autoFilter'] {
  if (given === true) return true;
  if (!isPlainObject(given)) throw invalid(`autoFilter must be true, false or { text: [...] }, not ${quote(given)}.`);
  const paths = listOf(optionsOf(given, ['text'], 'autoFilter').text ?? [], 'paths in autoFilter.text');
  wholeNumber(paths.length, 'The number of paths in autoFilter.text', limits.filterFields, 0);
  for (const path of paths)
    wholeNumber(fieldOf(path, 'Each of autoFilter.text').length, 'The length of a path', FIELD_NAME_LENGTH);
  return paths.length > 0 ? { text: [...new Set(paths)] } : true;
}

function checkProperties(properties: unknown): Metadata {
  const json = objectToJson(properties, () => 'properties');
  if (Buffer.byteLength(json) <= limits.propertiesBytes) return JSON.parse(json) as Metadata;
  const message = `properties takes ${Buffer.byteLength(json)} bytes; the limit is ${limits.propertiesBytes}. Keep the rest in a record.`;
  throw new OnyxError('TOO_LARGE', message);
}

function hintSize(value: unknown, name: string, dimensions: number): number {
  if (wholeNumber(value, name) <= dimensions) return value as number;
  throw invalid(
    `${name} is ${value}, but a hint has at most one byte for each of the ${dimensions} dimensions. Lower it.`,
  );
}

/** Checks and copies settings, and fills in the defaults that never change. */
export function checkSettings(given: CollectionSettings): Settings {
  optionsOf(given, SETTING_KEYS, "the collection's settings");
  const dimensions = wholeNumber(given.dimensions, 'dimensions', limits.dimensions);
  const recordLayout = oneOf(given.recordLayout ?? 'padded', RECORD_LAYOUTS, 'recordLayout');
  const maxRecordBytes = given.maxRecordBytes ?? DEFAULT_RECORD_BYTES[recordLayout];
  const settings: Settings = {
    dimensions,
    metric: oneOf(given.metric ?? 'cosine', METRICS, 'metric'),
    index: oneOf(given.index ?? (impliesGraph(given) ? 'graph' : 'cells'), INDEX_NAMES, 'index'),
    vectorType: oneOf(given.vectorType ?? 'float32', VECTOR_TYPES, 'vectorType'),
    recordLayout,
    maxRecordBytes: wholeNumber(maxRecordBytes, 'maxRecordBytes', limits.maxRecordBytes),
    filterFields: checkFilterFields(given.filterFields ?? {}),
    maxTags: wholeNumber(given.maxTags ?? 16, 'maxTags', limits.maxTags),
    properties: checkProperties(given.properties ?? {}),
    degree: wholeNumber(given.degree ?? 32, 'degree', limits.degree, LEAST_DEGREE),
    ...checkTermSettings(given),
  };
  const isSet = (name: keyof CollectionSettings): boolean => given[name] !== undefined && given[name] !== null;
  if (isSet('autoFilter') && given.autoFilter !== false) settings.autoFilter = checkAutoFilter(given.autoFilter);
  if (isSet('capacity')) settings.capacity = wholeNumber(given.capacity, 'capacity', limits.capacity);
  if (isSet('memory')) settings.memory = wholeNumber(given.memory, 'memory (in bytes)');
  if (isSet('hintBytes')) settings.hintBytes = hintSize(given.hintBytes, 'hintBytes', dimensions);
  if (isSet('pruningHintBytes'))
    settings.pruningHintBytes = hintSize(given.pruningHintBytes, 'pruningHintBytes', dimensions);
  if (given.effort) settings.effort = checkEffort(optionsOf(given.effort, EFFORT_KEYS, 'effort'));
  return settings;
}

function indexFor(changes: SettingChanges): Partial<Settings> {
  if (changes.index === null) return { index: 'cells' };
  return changes.index === undefined && impliesGraph(changes) ? { index: 'graph' } : {};
}

/** What was a default, or was chosen for the old index, does not carry over to a new layout or index. */
function impliedBy(changes: SettingChanges, settings: Settings): Partial<Settings> {
  const implied: Partial<Settings> = {};
  const hasDefaultSize = settings.maxRecordBytes === DEFAULT_RECORD_BYTES[settings.recordLayout];
  if (hasDefaultSize && changes.recordLayout !== undefined) implied.maxRecordBytes = undefined;
  const index = indexFor(changes).index ?? changes.index ?? settings.index;
  return index === settings.index ? implied : { ...implied, effort: undefined, hintBytes: undefined };
}

export function changedSettings(settings: Settings, changes: SettingChanges): Settings {
  const given = optionsOf(changes as Partial<CollectionSettings>, SETTING_KEYS, 'the changes');
  for (const name of ['dimensions', 'metric'] as const) {
    if (given[name] === undefined || given[name] === settings[name]) continue;
    throw invalid(`${name} cannot be changed. Create another collection, and import this one's export into it.`);
  }
  const defined = Object.entries(given).filter(([, value]) => value !== undefined);
  return checkSettings({
    ...settings,
    ...impliedBy(changes, settings),
    ...Object.fromEntries(defined),
    ...indexFor(changes),
  });
}

/** Whether the two differ only in what the manifest alone holds, so that the snapshot and the trees can stay. */
export function sameStorage(left: Settings, right: Settings): boolean {
  const storage = (settings: Settings): string =>
    JSON.stringify({ ...settings, properties: undefined, effort: undefined });
  return storage(left) === storage(right);
}

/** Whether they differ, beyond that, only in the filter fields, which memory alone holds. */
export function sameButForFields(left: Settings, right: Settings): boolean {
  const without = ({ filterFields, maxTags, autoFilter, ...others }: Settings): Settings => others as Settings;
  return sameStorage(without(left), without(right));
}
