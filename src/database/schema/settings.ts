import { OnyxError, quote } from '../../errors.js';
import { isPlainObject } from '../../search/filter/condition.js';
import type { IndexSettings } from '../../search/index-kind.js';
import { invalid, optionsOf, wholeNumber } from '../api/arguments.js';
import { objectToJson } from '../api/json.js';
import { limits } from '../api/limits.js';
import type {
  CollectionSettings,
  Effort,
  FieldType,
  Metadata,
  Metric,
  SettingChanges,
  Settings,
} from '../api/types.js';

const METRICS: readonly Metric[] = ['cosine', 'l2', 'dot'];
const FIELD_TYPES: readonly FieldType[] = ['keyword', 'tags', 'number', 'boolean', 'datetime'];
const FIELD_NAME_LENGTH = 255;
const LEAST_DEGREE = 2;

export const SETTING_KEYS = [
  'dimensions',
  'metric',
  'maxRecordBytes',
  'filterFields',
  'maxTags',
  'properties',
  'capacity',
  'memory',
  'hintBytes',
  'pruningHintBytes',
  'degree',
  'effort',
] as const;

export const EFFORT_KEYS = ['candidates', 'rerank', 'beam'] as const;

export function checkEffort(given: Partial<Effort>): Partial<Effort> {
  const effort: Partial<Effort> = {};
  for (const name of EFFORT_KEYS) {
    if (given[name] !== undefined) effort[name] = wholeNumber(given[name], name, limits.effort);
  }
  return effort;
}

export function indexSettingsOf(settings: Settings): IndexSettings {
  return { ...settings, vectorType: 'float32' };
}

function oneOf<Choice extends string>(value: unknown, choices: readonly Choice[], name: string): Choice {
  if (choices.includes(value as Choice)) return value as Choice;
  throw invalid(`${name} is ${quote(value)}. Use one of: ${choices.join(', ')}.`);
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
  const settings: Settings = {
    dimensions,
    metric: oneOf(given.metric ?? 'cosine', METRICS, 'metric'),
    maxRecordBytes: wholeNumber(given.maxRecordBytes ?? 4096, 'maxRecordBytes', limits.maxRecordBytes),
    filterFields: checkFilterFields(given.filterFields ?? {}),
    maxTags: wholeNumber(given.maxTags ?? 16, 'maxTags', limits.maxTags),
    properties: checkProperties(given.properties ?? {}),
    degree: wholeNumber(given.degree ?? 32, 'degree', limits.degree, LEAST_DEGREE),
  };
  const isSet = (name: keyof CollectionSettings): boolean => given[name] !== undefined && given[name] !== null;
  if (isSet('capacity')) settings.capacity = wholeNumber(given.capacity, 'capacity', limits.capacity);
  if (isSet('memory')) settings.memory = wholeNumber(given.memory, 'memory (in bytes)');
  if (isSet('hintBytes')) settings.hintBytes = hintSize(given.hintBytes, 'hintBytes', dimensions);
  if (isSet('pruningHintBytes'))
    settings.pruningHintBytes = hintSize(given.pruningHintBytes, 'pruningHintBytes', dimensions);
  if (given.effort) settings.effort = checkEffort(optionsOf(given.effort, EFFORT_KEYS, 'effort'));
  return settings;
}

export function changedSettings(settings: Settings, changes: SettingChanges): Settings {
  const given = optionsOf(changes as Partial<CollectionSettings>, SETTING_KEYS, 'the changes');
  for (const name of ['dimensions', 'metric'] as const) {
    if (given[name] === undefined || given[name] === settings[name]) continue;
    throw invalid(`${name} cannot be changed. Create another collection, and import this one's export into it.`);
  }
  const defined = Object.entries(given).filter(([, value]) => value !== undefined);
  return checkSettings({ ...settings, ...Object.fromEntries(defined) });
}

/** Whether the two differ only in what the manifest alone holds, so that the snapshot and the trees can stay. */
export function sameStorage(left: Settings, right: Settings): boolean {
  const storage = (settings: Settings): string =>
    JSON.stringify({ ...settings, properties: undefined, effort: undefined });
  return storage(left) === storage(right);
}
