import { bytesOf } from '../crypto/byte-stream.js';
import { OnyxError } from '../errors.js';

/** The slot of a row that only pads a frame. */
export const NO_SLOT = 0xffffffff;
const WORD_BYTES = 4;
const HEADER_BYTES = 3 * WORD_BYTES;

/** New contents for the same range of bytes in several entries. */
export interface RowGroup {
  offset: number;
  width: number;
  slots: Uint32Array;
  rows: Uint8Array;
  /** If only the front of each row differs from what the entry holds, its length. The rest is left out of the frame. */
  changedBytes?: number;
}

/** What one commit did. It carries results, so replay runs no search. Its size follows from public counts alone. */
export interface Changes {
  deletedSlots: Uint32Array;
  /** One bit for every slot, or nothing: a list would show how many records a filter matched. */
  deletedBitmap: Uint8Array;
  groups: RowGroup[];
}

function encodeGroup({ offset, width, slots, rows, changedBytes = width }: RowGroup): ArrayBufferView[] {
  const fronts = (): Uint8Array[] =>
    Array.from(slots, (_, row) => rows.subarray(row * width, row * width + changedBytes));
  return [
    Uint32Array.of(offset, changedBytes, slots.length),
    slots,
    changedBytes === width ? rows : Buffer.concat(fronts()),
  ];
}

export function encodeChanges({ deletedSlots, deletedBitmap, groups }: Changes): Buffer {
  const parts = [
    Uint32Array.of(deletedSlots.length, deletedBitmap.length, groups.length),
    deletedSlots,
    deletedBitmap,
    ...groups.flatMap(encodeGroup),
  ];
  return Buffer.concat(parts.map(bytesOf));
}

export function malformedFrame(): OnyxError {
  return new OnyxError('CORRUPT', 'A frame of the log does not fit its snapshot. Restore a backup.');
}

/** Reads a frame's body, whose padding is zeros: so an empty body reads as no changes. Rows are views of `body`. */
export function decodeChanges(body: Uint8Array, slotCount: number, entryBytes: number): Changes {
  let position = 0;
  const take = (length: number): Uint8Array => {
    if (length > body.length - position) throw malformedFrame();
    position += length;
    return body.subarray(position - length, position);
  };
  const takeWords = (length: number): Uint32Array => new Uint32Array(new Uint8Array(take(length)).buffer);
  const takeSlots = (count: number): Uint32Array => {
    const slots = takeWords(count * WORD_BYTES);
    if (slots.some((slot) => slot >= slotCount && slot !== NO_SLOT)) throw malformedFrame();
    return slots;
  };
  const [deletedCount, bitmapBytes, groupCount] = takeWords(HEADER_BYTES);
  if (bitmapBytes !== 0 && bitmapBytes !== Math.ceil(slotCount / 8)) throw malformedFrame();
  const changes: Changes = { deletedSlots: takeSlots(deletedCount), deletedBitmap: take(bitmapBytes), groups: [] };
  for (let group = 0; group < groupCount; group++) {
    const [offset, width, count] = takeWords(HEADER_BYTES);
    if (offset + width > entryBytes) throw malformedFrame();
    changes.groups.push({ offset, width, slots: takeSlots(count), rows: take(count * width) });
  }
  return changes;
}
