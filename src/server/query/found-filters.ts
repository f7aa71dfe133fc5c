/**
 * Some queries make a filter from the points that an earlier step has found. A router sends that filter to the shards, and
 * its length would show the host how many were found. So it counts for the most that it could hold.
 */

import type { Filter } from '../../index.js';

/** Room for a UUID, or a group's usual value, and for the key and the operators around them. */
const valueBytes = 64;
const outlineBytes = 1024;

const roomByFilter = new WeakMap<object, number>();

/** The same filter, noted as one that may name up to so many ids and values. */
export function madeOfFound(filter: Filter, mostValues: number): Filter {
  roomByFilter.set(filter, outlineBytes + mostValues * valueBytes);
  return filter;
}

/** By how much the JSON of such filters, anywhere in a value, falls short of their room. */
export function unusedRoomIn(value: object): number {
  let unused = 0;
  JSON.stringify(value, (_key, inner) => {
    const room = roomByFilter.get(inner);
    if (room === undefined) return inner;
    unused += Math.max(0, room - Buffer.byteLength(JSON.stringify(inner)));
    return undefined;
  });
  return unused;
}
