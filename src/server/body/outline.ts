/**
 * The first pass over a JSON body. It enforces the limits on the body's shape before any value is built, and finds where
 * a large body can be cut into pieces that are quick to parse. It follows only strings, brackets and commas; the rest of
 * the syntax is checked when the pieces are parsed.
 */

import { serverLimits } from '../options.js';
import { notJson, Refusal } from '../refusal.js';
import type { Steps } from '../turns.js';

/** The bytes of some neighbouring members of one list or object, or of the whole body. */
export interface Piece {
  start: number;
  end: number;
  /** Whether it may hold an integer that a double would round. */
  hasLongInteger: boolean;
  /** Set if the piece is one member, whose value is itself cut up. */
  inner?: CutValue;
}

/** A list or an object that is too large to parse at once. `start` and `end` take in its brackets. */
export interface CutValue {
  start: number;
  end: number;
  pieces: Piece[];
}

/** A list or an object whose end has not been reached. */
interface OpenValue {
  start: number;
  pieces: Piece[];
  pieceStart: number;
  memberStart: number;
  commas: number;
  /** The value of the current member, if that was cut up. */
  inner: CutValue | undefined;
}

export const pieceBytes = 64 * 1024;
/** Every integer of fewer digits is exact in a double. */
export const riskyDigits = 16;

const [quote, backslash, comma, dot, zero, nine] = Buffer.from('"\\,.09');
export const [openList, closeList, openObject, closeObject] = Buffer.from('[]{}');

function opened(start: number): OpenValue {
  return { start, pieces: [], pieceStart: start + 1, memberStart: start + 1, commas: 0, inner: undefined };
}

function tooLarge(what: string, limit: number, unit: string): Refusal {
  return new Refusal('too_large', `${what} over the limit of ${limit} ${unit}.`);
}

class Outliner {
  readonly #bytes: Buffer;
  /** The first entry stands for the body itself. */
  readonly #stack = [opened(-1)];
  #top = this.#stack[0];
  #containers = 0;
  #lastLongInteger = -1;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  /** Reads from `at` to `end`, or on to the end of a string that lies across it. Returns where it stopped. */
  scan(at: number, end: number): number {
    const bytes = this.#bytes;
    for (; at < end; at++) {
      const byte = bytes[at];
      if (byte >= zero && byte <= nine) {
        const start = at;
        while (at + 1 < bytes.length && bytes[at + 1] >= zero && bytes[at + 1] <= nine) at++;
        if (at + 1 - start >= riskyDigits && bytes[start - 1] !== dot) this.#lastLongInteger = start;
      } else if (byte === comma) this.#passComma(at);
      else if (byte === quote) at = this.#endOfString(at);
      else if (byte === openList || byte === openObject) this.#open(at);
      else if (byte === closeList || byte === closeObject) this.#close(at);
    }
    return at;
  }

  finish(): Piece {
    if (this.#stack.length > 1) throw notJson('it ends before its brackets are closed.');
    return this.#piece(0, this.#bytes.length, this.#top.inner);
  }

  #endOfString(start: number): number {
    const bytes = this.#bytes;
    const end = Math.min(bytes.length, start + serverLimits.stringBytes + 2);
    for (let at = start + 1; at < end; at++) {
      if (bytes[at] === quote) return at;
      if (bytes[at] === backslash) at++;
    }
    if (end === bytes.length) throw notJson(`the string at byte ${start} does not end.`);
    throw tooLarge('A string in the body is', serverLimits.stringBytes, 'bytes');
  }

  #open(at: number): void {
    const { nesting, containers } = serverLimits;
    if (this.#stack.length > nesting) throw tooLarge("The body's nesting is", nesting, 'levels');
    if (++this.#containers > containers) throw tooLarge('The body is', containers, 'objects and lists');
    this.#top = opened(at);
    this.#stack.push(this.#top);
  }

  #passComma(at: number): void {
    const value = this.#top;
    if (value.start < 0) throw notJson(`there is more after its end, at byte ${at}.`);
    const { listItems, objectKeys } = serverLimits;
    if (++value.commas >= objectKeys && this.#bytes[value.start] === openObject) {
      throw tooLarge('An object in the body is', objectKeys, 'keys');
    }
    if (value.commas >= listItems) throw tooLarge('A list in the body is', listItems, 'items');
    if (value.inner || at - value.pieceStart > pieceBytes) this.#cut(at);
    value.memberStart = at + 1;
  }

  #close(at: number): void {
    const { start, pieces, inner } = this.#top;
    if (start < 0) throw notJson(`the bracket at byte ${at} closes nothing.`);
    const isLarge = inner !== undefined || at - start > pieceBytes;
    if (isLarge) this.#cut(at);
    this.#stack.pop();
    this.#top = this.#stack[this.#stack.length - 1];
    if (!isLarge) return;
    if (this.#top.inner) throw notJson(`a comma is missing before byte ${start}.`);
    this.#top.inner = { start, end: at + 1, pieces };
  }

  /** Ends a piece with the member that ends at `at`. A member whose value was cut up gets a piece to itself. */
  #cut(at: number): void {
    const value = this.#top;
    const { pieces, pieceStart, memberStart, inner } = value;
    if (inner && memberStart > pieceStart) pieces.push(this.#piece(pieceStart, memberStart - 1));
    pieces.push(this.#piece(inner ? memberStart : pieceStart, at, inner));
    value.pieceStart = at + 1;
    value.inner = undefined;
  }

  #piece(start: number, end: number, inner?: CutValue): Piece {
    return { start, end, hasLongInteger: this.#lastLongInteger >= start, inner };
  }
}

export function* outline(bytes: Buffer): Steps<Piece> {
  const outliner = new Outliner(bytes);
  for (let at = 0; at < bytes.length; ) {
    at = outliner.scan(at, Math.min(at + pieceBytes, bytes.length));
    yield;
  }
  return outliner.finish();
}
