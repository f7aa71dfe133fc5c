/**
 * Turns a route's result into the body of its reply. A small reply is one buffer. A large one is a stream, which is
 * written a chunk in each turn and only as fast as the client reads, so its text is never all in memory.
 *
 * The route has made all its reads by then, so the client's pace cannot show in the disk traffic. Chunks have one size,
 * so their edges tell someone on the network nothing about the size of any point.
 */

import { Readable } from 'node:stream';
import { isObject } from '../json.js';
import { inTurns, nextTurn, type Steps } from '../turns.js';

/** Stands in a result for a value that is costly to print, and returns its JSON when its place is reached. */
export type LateJson = () => string;

export const chunkBytes = 256 * 1024;

function* textsOf(value: unknown): Generator<string> {
  if (typeof value === 'function') {
    yield (value as LateJson)();
  } else if (Array.isArray(value)) {
    yield '[';
    for (const [index, item] of value.entries()) {
      if (index > 0) yield ',';
      yield* textsOf(item);
    }
    yield ']';
  } else if (isObject(value)) {
    const entries = Object.entries(value).filter(([, inner]) => inner !== undefined);
    yield '{';
    for (const [index, [key, inner]] of entries.entries()) {
      yield `${index > 0 ? ',' : ''}${JSON.stringify(key)}:`;
      yield* textsOf(inner);
    }
    yield '}';
  } else {
    yield JSON.stringify(value) ?? 'null';
  }
}

/** What was left over, and then at least a chunk's worth of the texts. Anything shorter than a chunk is the end. */
function* fill(leftOver: Buffer, texts: Iterator<string>): Steps<Buffer> {
  let text = '';
  while (leftOver.length + text.length < chunkBytes) {
    const next = texts.next();
    if (next.done) break;
    text += next.value;
    yield;
  }
  if (leftOver.length === 0) return Buffer.from(text);
  return text === '' ? leftOver : Buffer.concat([leftOver, Buffer.from(text)]);
}

async function* chunksOf(bytes: Buffer, texts: Iterator<string>): AsyncGenerator<Buffer> {
  while (bytes.length >= chunkBytes) {
    yield bytes.subarray(0, chunkBytes);
    await nextTurn();
    bytes = await inTurns(fill(bytes.subarray(chunkBytes), texts));
  }
  if (bytes.length > 0) yield bytes;
}

export async function replyBody(value: unknown): Promise<Buffer | Readable> {
  const texts = textsOf(value);
  const first = await inTurns(fill(Buffer.alloc(0), texts));
  return first.length < chunkBytes ? first : Readable.from(chunksOf(first, texts), { highWaterMark: 1 });
}
