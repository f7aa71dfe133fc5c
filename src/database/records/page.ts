// A page holds pieces side by side, and then zeros. A piece is a slot, a length, and the front of that slot's packed
// record. It is live only while the slot's entry names this page, so a deletion need not touch the page.
import { malformed } from '../schema/record-body.js';

export const PIECE_HEADER_BYTES = 6;

/** How much of a page a record of this size takes, with the piece's header. */
export function pieceBytesOf(size: number, pageBytes: number): number {
  return Math.min(PIECE_HEADER_BYTES + size, pageBytes);
}

/** The rest of it. */
export function tailBytesOf(size: number, pageBytes: number): number {
  return Math.max(0, PIECE_HEADER_BYTES + size - pageBytes);
}

/** Shows `visit` where the bytes of each piece lie, for the page that begins at `start`. */
export function forEachPiece(
  pages: Buffer,
  start: number,
  pageBytes: number,
  visit: (slot: number, from: number, to: number) => void,
): void {
  const end = start + pageBytes;
  for (let at = start; at + PIECE_HEADER_BYTES <= end; ) {
    const from = at + PIECE_HEADER_BYTES;
    const to = from + pages.readUInt16LE(at + 4);
    if (to === from) return;
    if (to > end) throw malformed();
    visit(pages.readUInt32LE(at), from, to);
    at = to;
  }
}

/** Moves the pieces that `stay` to the front of their page, and clears the rest. Returns where they end. */
export function dropPieces(pages: Buffer, start: number, pageBytes: number, stays: (slot: number) => boolean): number {
  let end = start;
  forEachPiece(pages, start, pageBytes, (slot, from, to) => {
    if (!stays(slot)) return;
    pages.copyWithin(end, from - PIECE_HEADER_BYTES, to);
    end += PIECE_HEADER_BYTES + to - from;
  });
  pages.fill(0, end, start + pageBytes);
  return end;
}

/** Writes as much of a record as a page can hold, at a place that has room for it. Returns the piece's bytes. */
export function writePiece(pages: Buffer, at: number, pageBytes: number, slot: number, record: Uint8Array): number {
  const length = pieceBytesOf(record.length, pageBytes) - PIECE_HEADER_BYTES;
  pages.writeUInt32LE(slot, at);
  pages.writeUInt16LE(length, at + 4);
  pages.set(length === record.length ? record : record.subarray(0, length), at + PIECE_HEADER_BYTES);
  return PIECE_HEADER_BYTES + length;
}

/** A record's tail, if it has one. */
export function tailOf(record: Uint8Array, pageBytes: number): Uint8Array | undefined {
  return tailBytesOf(record.length, pageBytes) > 0 ? record.subarray(pageBytes - PIECE_HEADER_BYTES) : undefined;
}

/** The `record` column of a packed entry. */
export function writeLocator(into: Buffer, start: number, page: number, size: number): void {
  into.writeUInt32LE(page, start);
  into.writeUInt32LE(size, start + 4);
}
