/**
 * Points in the order of their ids, or of a number or a date in their payload (`order_by`).
 */

import type { Filter, ListOptions } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import { isObject } from '../json.js';
import { allOf } from '../qdrant/filter-size.js';
import { declaredType, indexTypeOf } from '../qdrant/indexes.js';
import { firstParts, type Point, pointOf } from '../qdrant/parts.js';
import { exactPath, parsePath, type Step, valuesAt } from '../qdrant/paths.js';
import { malformed, Refusal } from '../refusal.js';
import { mapInSteps, type Steps } from '../turns.js';

export interface Order {
  steps: Step[];
  isDate: boolean;
  /** 1 if values rise, -1 if they fall. */
  sign: number;
  /** The first value that is wanted, as `orderValue` would give it. */
  start: number;
  orderBy: NonNullable<ListOptions['orderBy']>;
}

const datePattern = /^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d)(?::(\d\d)(\.\d+)?)?\s?(?:[Zz]|([+-]\d\d):?(\d\d)?)?)?$/;
const firstAndLastDate = ['0000-01-01', '9999-12-31T23:59:59.999Z'];

/** Microseconds since 1970, which is how Qdrant reports a date. One without a zone is in UTC. */
function microsecondsOf(text: unknown): number {
  const found = typeof text === 'string' && datePattern.exec(text);
  if (!found) return Number.NaN;
  const [, day, minute = '00:00', second = '00', fraction = '0', zoneHours = '+00', zoneMinutes = '00'] = found;
  return (
    Date.parse(`${day}T${minute}:${second}${zoneHours}:${zoneMinutes}`) * 1000 + Math.round(Number(fraction) * 1e6)
  );
}

function orderValue(value: unknown, isDate: boolean): number {
  if (isDate) return microsecondsOf(value);
  return typeof value === 'number' ? value : Number.NaN;
}

export function readOrder(given: unknown, served: Served): Order {
  const { key, direction, start_from: start } = isObject(given) ? given : ({ key: given } as Record<string, unknown>);
  const steps = parsePath(key);
  if (direction != null && direction !== 'asc' && direction !== 'desc')
    throw malformed('`direction` must be asc or desc.');
  const type = indexTypeOf(key as string, served);
  if (type !== 'integer' && type !== 'float' && type !== 'datetime') {
    const remedy = 'Create an integer, float or datetime payload index, which says how to compare its values.';
    throw new Refusal('unindexed_field', `Bad request: No range index for \`order_by\` key: \`${key}\`. ${remedy}`);
  }
  const [isDate, falls] = [type === 'datetime', direction === 'desc'];
  const ends = isDate ? firstAndLastDate : [-Number.MAX_VALUE, Number.MAX_VALUE];
  const from = (typeof start === 'bigint' ? Number(start) : (start ?? ends[Number(falls)])) as number | string;
  if (Number.isNaN(orderValue(from, isDate)))
    throw malformed(`\`start_from\` must be a ${isDate ? 'date' : 'number'}.`);
  const isColumn = ['number', 'datetime'].includes(declaredType(key as string, served) ?? '');
  const orderBy = {
    field: isColumn ? (key as string) : exactPath(steps),
    direction: falls ? 'desc' : 'asc',
    from,
  } as const;
  return { steps, isDate, sign: falls ? -1 : 1, start: orderValue(from, isDate), orderBy };
}

/** Each point once for each of its values from the start on, or for only the first of them. */
export function* inOrder(points: Point[], { steps, isDate, sign, start }: Order, mostEach: number): Steps<Point[]> {
  const entries = yield* mapInSteps(points, (point) => {
    const values = valuesAt(point.record.metadata ?? {}, steps).map((value) => orderValue(value, isDate));
    const wanted = [...new Set(values)]
      .filter((value) => sign * value >= sign * start)
      .sort((one, other) => sign * (one - other));
    return wanted.slice(0, mostEach).map((value) => ({ ...point, score: -sign * value, orderValue: value }));
  });
  return entries.flat().sort((one, other) => other.score - one.score);
}

/** Only automatic filters keep ids in memory. Without them the order is the library's own. */
export function idOrder({ settings }: Served, from?: string): ListOptions['orderBy'] {
  return settings.autoFilter ? { field: '$id', from } : undefined;
}

/** One page of points. It costs `limit` reads. */
export async function listPoints(
  served: Served,
  options: ListOptions & { filter: Filter | undefined },
): Promise<{ points: Point[]; next: string | undefined }> {
  const { records, next } = await served.collection.list({
    ...options,
    filter: allOf(options.filter, firstParts(served)),
  });
  return { points: records.map((record) => pointOf(record, 0)), next };
}
