import { BlockCopier } from './block-copier.js';

/** Rows in an array: the first begins at `offset`, and each `stride` bytes after the last. By default they touch. */
export interface Rows {
  bytes: Uint8Array;
  offset?: number;
  stride?: number;
}

/** Copies `width` bytes of each of `count` rows, or of those that are `wanted`. */
export function copyRows(from: Rows, to: Rows, count: number, width: number, wanted?: (row: number) => boolean): void {
  if (width === 0 || count === 0) return;
  const copier = new BlockCopier(width, count);
  const { offset: fromOffset = 0, stride: fromStride = width } = from;
  const { offset: toOffset = 0, stride: toStride = width } = to;
  for (let row = 0; row < count; row++) {
    if (!wanted || wanted(row)) copier.add(fromOffset + row * fromStride, toOffset + row * toStride);
  }
  copier.copy(from.bytes, to.bytes);
}
