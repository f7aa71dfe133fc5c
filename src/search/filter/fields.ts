import { OnyxError, quote } from '../../errors.js';
import { type FieldType, isPlainObject, isScalar } from './condition.js';
import { EXPECTED, numberFor } from './number-column.js';
import type { KeptText } from './outlines/outlines.js';

/** The declared filter fields of a collection. */
export interface Fields {
  filterFields: Record<string, FieldType>;
  maxTags: number;
  /** Whether tags take memory as they are stored, rather than `maxTags` places in every slot. */
  packedTags?: boolean;
  /** Present under `autoFilter`: where long strings keep their text. */
  keptText?: KeptText;
}

/** The longest list under `packedTags`. A column keeps a list's length in 16 bits. */
export const MOST_PACKED_TAGS = 65_000;

/** As in MongoDB, a path that passes through a list of objects gathers what it finds in each. */
function valueAt(value: unknown, path: string[], depth = 0): unknown {
  if (depth === path.length) return value;
  const key = path[depth];
  if (!Array.isArray(value))
    return isPlainObject(value) && Object.hasOwn(value, key) ? valueAt(value[key], path, depth + 1) : undefined;
  if (/^\d+$/.test(key)) return valueAt(value[Number(key)], path, depth + 1);
  const found = value.map((element) => valueAt(element, path, depth)).filter((element) => element !== undefined);
  return found.length > 0 ? found.flat() : undefined;
}

/** Finds a field's value in a record's metadata. A key that itself holds the dots, as a CSV column may, comes second. */
export function fieldReader(field: string): (metadata: unknown) => unknown {
  const [path, whole] = [field.split('.'), [field]];
  return (metadata) => {
    const nested = valueAt(metadata, path);
    return nested === undefined && path.length > 1 ? valueAt(metadata, whole) : nested;
  };
}

export function fieldValue(metadata: unknown, field: string): unknown {
  return fieldReader(field)(metadata);
}

function expectation(type: FieldType, value: unknown): string | undefined {
  if (type === 'tags') {
    return [value].flat().every(isScalar) ? undefined : 'a list of strings, numbers or booleans';
  }
  if (type === 'keyword') {
    return isScalar(value) ? undefined : 'one string, number or boolean (declare it as tags to hold a list)';
  }
  return numberFor(type, value) === undefined ? EXPECTED[type] : undefined;
}

/** Refuses metadata that the columns cannot hold exactly. `record` names it, for the message. */
export function checkFields(fields: Fields, metadata: unknown, record: () => string): void {
  const { filterFields, maxTags, packedTags } = fields;
  for (const [field, type] of Object.entries(filterFields)) {
    const value = fieldValue(metadata, field);
    if (value === undefined || value === null) continue;
    const expected = expectation(type, value);
    if (expected) {
      const message = `${record()} has ${quote(value)} in ${quote(field)}, a ${type} filter field, which takes ${expected}.`;
      throw new OnyxError('INVALID_ARGUMENT', message);
    }
    if (Array.isArray(value) && value.length > (packedTags ? MOST_PACKED_TAGS : maxTags)) {
      const limit = packedTags
        ? `a list holds at most ${MOST_PACKED_TAGS}. Split the record.`
        : `maxTags is ${maxTags}. Raise it with configure.`;
      throw new OnyxError('TOO_LARGE', `${record()} has ${value.length} tags in ${quote(field)}, but ${limit}`);
    }
  }
}
