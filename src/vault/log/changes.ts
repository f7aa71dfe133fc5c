import { bytesOf } from '../../crypto/byte-stream.js';
import { OnyxError } from '../../errors.js';
import type { BlockArray } from '../manifest/manifest.js';

/** The slot of a row that only pads a frame. */
export const NO_SLOT = 0xffffffff;
const WORD_BYTES = 4;

/** The number of the array that every snapshot has. */
export const ENTRIES = 0;

/** New contents for the same range of bytes in several blocks of one array. */
export interface RowGroup {
  array: number;
  offset: number;
  width: number;
  /** The blocks' numbers. Those of entries are slots. */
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
  /** They apply after the deletions. Those of the entries come first. */
  groups: RowGroup[];
  /** Bytes that the vault carries for the layer above. */
  note: Uint8Array;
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

/** A frame's body, in parts. They are views of the changes. */
export function encodeChanges({ deletedSlots, deletedBitmap, groups, note }: Changes): Uint8Array[] {
  const ofEntries = groups.filter(({ array }) => array === ENTRIES);
  const others = groups.filter(({ array }) => array !== ENTRIES);
  const parts = [
    Uint32Array.of(deletedSlots.length, deletedBitmap.length, ofEntries.length),
    deletedSlots,
    deletedBitmap,
    ...ofEntries.flatMap(encodeGroup),
    Uint32Array.of(others.length, note.length),
    ...others.flatMap((group) => [Uint32Array.of(group.array), ...encodeGroup(group)]),
    note,
  ];
  return parts.map(bytesOf);
}

export function malformedFrame(): OnyxError {
  return new OnyxError('CORRUPT', 'A frame of the log does not fit its snapshot. Restore a backup.');
}

/** Reads a frame's body, whose padding is zeros: so an empty body reads as no changes. Rows are views of `body`. */
export function decodeChanges(body: Uint8Array, arrays: BlockArray[]): Changes {
  let position = 0;
  const take = (length: number): Uint8Array => {
    if (length > body.length - position) throw malformedFrame();
    position += length;
    return body.subarray(position - length, position);
  };
  const takeWords = (count: number): Uint32Array => new Uint32Array(new Uint8Array(take(count * WORD_BYTES)).buffer);
  const takeSlots = (count: number, { blocks }: BlockArray): Uint32Array => {
    const slots = takeWords(count);
    if (slots.some((slot) => slot >= blocks && slot !== NO_SLOT)) throw malformedFrame();
    return slots;
  };
  const takeGroup = (array: number): RowGroup => {
    const [offset, width, count] = takeWords(3);
    if (array >= arrays.length || offset + width > arrays[array].blockBytes) throw malformedFrame();
    return { array, offset, width, slots: takeSlots(count, arrays[array]), rows: take(count * width) };
  };
  const [deletedCount, bitmapBytes, groupCount] = takeWords(3);
  if (bitmapBytes !== 0 && bitmapBytes !== Math.ceil(arrays[ENTRIES].blocks / 8)) throw malformedFrame();
  const deletedSlots = takeSlots(deletedCount, arrays[ENTRIES]);
  const deletedBitmap = take(bitmapBytes);
  const groups: RowGroup[] = [];
  for (let group = 0; group < groupCount; group++) groups.push(takeGroup(ENTRIES));
  // A body of format 1 ends here, and may have no padding that could stand for the two counts.
  const [otherCount, noteBytes] = body.length - position < 2 * WORD_BYTES ? [0, 0] : takeWords(2);
  for (let group = 0; group < otherCount; group++) groups.push(takeGroup(takeWords(1)[0]));
  return { deletedSlots, deletedBitmap, groups, note: take(noteBytes) };
}
