import { roundUp } from '../disk/block-requests.js';
import { OnyxError } from '../errors.js';

const TYPE_BYTES = { u8: 1, f16: 2, u32: 4, f32: 4 } as const;

/** A named, typed part of a snapshot's entry, or of its preamble. */
export interface Column {
  name: string;
  type: keyof typeof TYPE_BYTES;
  length: number;
}

export interface ByteRange {
  offset: number;
  bytes: number;
}

/** The values of an entry's `state` column. A snapshot holds the first two; the log makes an entry `deleted`. */
export const EntryState = { free: 0, live: 1, deleted: 2 } as const;

export function packedBytes(columns: readonly Column[]): number {
  return columns.reduce((sum, column) => sum + column.length * TYPE_BYTES[column.type], 0);
}

export function isKnownType(type: unknown): boolean {
  return typeof type === 'string' && Object.hasOwn(TYPE_BYTES, type);
}

/** Columns lie packed, in order, and the row is padded so that the floats of the next one are aligned. */
export function rowBytes(columns: readonly Column[]): number {
  return roundUp(packedBytes(columns), 4);
}

export function rangeOf(columns: readonly Column[], name: string): ByteRange {
  const index = columns.findIndex((column) => column.name === name);
  if (index < 0) throw new OnyxError('CORRUPT', `The manifest describes no "${name}" column. Restore a backup.`);
  return { offset: packedBytes(columns.slice(0, index)), bytes: packedBytes([columns[index]]) };
}
