/**
 * Parses a JSON body, one piece of its outline in each step: `JSON.parse` of a whole large body would keep every other
 * request waiting. A piece is put in the brackets of the list or object that it came from, and parsed as a small one.
 */

import { isUtf8 } from 'node:buffer';
import { isInteger, parse as parseLosslessly } from 'lossless-json';
import { notJson } from '../refusal.js';
import type { Steps } from '../turns.js';
import { type CutValue, openList, outline, type Piece, riskyDigits } from './outline.js';

/** Integers of more than twenty digits are ids to no one, and Qdrant itself reads them as doubles. */
const largestInteger = 1e20;

/** Qdrant's ids have 64 bits, so an integer that a double would change comes out as a bigint. */
export function* parseBody(bytes: Buffer): Steps<unknown> {
  if (!isUtf8(bytes)) throw notJson('it is not UTF-8.');
  const whole = yield* outline(bytes);
  const value = parsePiece(bytes, whole, '', '');
  return whole.inner ? yield* assemble(bytes, whole.inner) : value;
}

function* assemble(bytes: Buffer, { start, end, pieces }: CutValue): Steps<unknown> {
  const isList = bytes[start] === openList;
  const [open, close] = [String.fromCharCode(bytes[start]), String.fromCharCode(bytes[end - 1])];
  const members: unknown[] = [];
  for (const piece of pieces) {
    const parsed = parsePiece(bytes, piece, open, close);
    const found = isList ? (parsed as unknown[]) : Object.entries(parsed as object);
    if (found.length === 0 && pieces.length > 1) throw notJson(`a value is missing at byte ${piece.start}.`);
    if (piece.inner) {
      const inner = yield* assemble(bytes, piece.inner);
      members.push(isList ? inner : [(found[0] as [string, null])[0], inner]);
    } else {
      for (const member of found) members.push(member);
    }
    yield;
  }
  return isList ? members : Object.fromEntries(members as [string, unknown][]);
}

/** A value that is cut up is parsed later. Until then, null holds its place. */
function parsePiece(bytes: Buffer, { start, end, inner, hasLongInteger }: Piece, open: string, close: string): unknown {
  const members = inner
    ? `${bytes.toString('utf8', start, inner.start)} null ${bytes.toString('utf8', inner.end, end)}`
    : bytes.toString('utf8', start, end);
  const text = open + members + close;
  try {
    const value = JSON.parse(text);
    // This parser is several times slower, so it gets only the pieces that need it.
    return hasLongInteger && !inner ? parseLosslessly(text, null, losslessOptions) : value;
  } catch (error) {
    const where = start === 0 && !inner ? '' : `, in the part that starts at byte ${start}`;
    throw notJson(`${(error as Error).message}${where}`);
  }
}

const losslessOptions = {
  parseNumber(text: string): number | bigint {
    const number = Number(text);
    const mayRound = text.length >= riskyDigits && Math.abs(number) < largestInteger && isInteger(text);
    return mayRound && String(number) !== text ? BigInt(text) : number;
  },
  // As in JSON.parse, the last one counts.
  onDuplicateKey: ({ newValue }: { newValue: unknown }): unknown => newValue,
};
