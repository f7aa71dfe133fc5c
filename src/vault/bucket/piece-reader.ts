// Reads a file that lies in objects. The vault reads in order and in small steps, and each request takes a round trip,
// so this fetches larger spans, several at once, ahead of the reader. Every request is made by a call of the reader,
// never when another ends, so their order owes nothing to timing.
import { inBackground } from '../../promises.js';
import { type Piece, positionOf } from './log-index.js';
import type { Objects } from './objects.js';

const SPAN_BYTES = 2 * 2 ** 20;
const AHEAD = { bytes: 16 * 2 ** 20, spans: 64 };
/** Passes that stop early leave what was fetched ahead of them. */
const MOST_HELD_BYTES = 2.5 * AHEAD.bytes;

/** What one request fetches: `bytes` from `offset` in an object, which are those from `start` in the file. */
interface Span extends Piece {
  offset: number;
}

function* spansFrom(pieces: readonly Piece[], from: number): Generator<Span, void> {
  for (let position = positionOf(pieces, from); position < pieces.length; position++) {
    const { key, start, bytes } = pieces[position];
    const first = Math.max(0, Math.floor((from - start) / SPAN_BYTES)) * SPAN_BYTES;
    for (let offset = first; offset < bytes; offset += SPAN_BYTES) {
      yield { key, offset, start: start + offset, bytes: Math.min(SPAN_BYTES, bytes - offset) };
    }
  }
}

function idOf({ key, offset, bytes }: Span): string {
  return `${key} ${offset}+${bytes}`;
}

export class PieceReader {
  private readonly held = new Map<string, { bytes: number; body: Promise<Buffer> }>();
  private readonly running = new Set<Promise<unknown>>();
  private heldBytes = 0;
  private readBytes = 0;

  constructor(private readonly objects: Objects) {}

  /** Returns fewer bytes than asked where the pieces end, or an object is missing or short. */
  async read(pieces: readonly Piece[], into: Uint8Array, offset: number): Promise<number> {
    let filled = 0;
    for (const { span, body } of this.begin(pieces, offset, offset + into.length)) {
      const bytes = await body;
      const part = bytes.subarray(offset + filled - span.start, offset + into.length - span.start);
      into.set(part, filled);
      filled += part.length;
      if (bytes.length < span.bytes) break;
    }
    return filled;
  }

  async close(): Promise<void> {
    this.held.clear();
    await Promise.all(this.running);
  }

  /** It reads ahead by no more than it has read, since many readers want only the start of a file. */
  private begin(pieces: readonly Piece[], start: number, end: number): { span: Span; body: Promise<Buffer> }[] {
    const horizon = end + Math.min(this.readBytes, AHEAD.bytes);
    this.readBytes += end - start;
    const needed = [];
    let spansAhead = 0;
    for (const span of spansFrom(pieces, start)) {
      if (span.start >= horizon || (span.start >= end && ++spansAhead > AHEAD.spans)) break;
      const body = this.fetch(span);
      if (span.start < end) needed.push({ span, body });
      if (span.start + span.bytes <= end) this.forget(idOf(span));
    }
    for (const id of this.held.keys()) if (this.heldBytes > MOST_HELD_BYTES) this.forget(id);
    return needed;
  }

  private fetch(span: Span): Promise<Buffer> {
    const id = idOf(span);
    const known = this.held.get(id);
    if (known) return known.body;
    const body = inBackground(this.objects.read(span.key, span.offset, span.bytes));
    // A failure is not kept: the handle may be used again when the store is back.
    const ended = body.catch(() => this.forget(id)).finally(() => this.running.delete(ended));
    this.running.add(ended);
    this.held.set(id, { bytes: span.bytes, body });
    this.heldBytes += span.bytes;
    return body;
  }

  private forget(id: string): void {
    this.heldBytes -= this.held.get(id)?.bytes ?? 0;
    this.held.delete(id);
  }
}
