/**
 * What one Onyx process sends another: a head of JSON, some rows of bytes, and padding. The host carries it, so whoever
 * sends one chooses its whole size from public values, and it goes out in chunks that do not show where the padding begins.
 *
 *   message: content bytes (f64), padding bytes (f64), content, padding
 *   content: head bytes (u32), head, rows
 *   row:     body bytes (u32), numbers in the vector (u32), score (f64), body, vector (f32)
 */

import { OnyxError } from '../../index.js';
import { sum } from '../../sum.js';

export const messageType = 'application/vnd.onyx.call';

export interface Row {
  body: Buffer;
  vector?: Float32Array;
  score?: number;
}

export interface Message<Head = object> {
  head: Head;
  rows: Row[];
}

const frameBytes = 16;
export const rowHeaderBytes = 16;
export const chunkBytes = 256 * 1024;
/** The size of the smallest padded message. Any error fits in it. */
export const leastPaddedBytes = 16 * 1024;
const zeros = Buffer.alloc(chunkBytes);

export function rowBytes({ body, vector }: Row): number {
  return rowHeaderBytes + body.length + (vector?.byteLength ?? 0);
}

/** The size of a padded message that may have to hold so many bytes. It doubles. */
export function rungOf(bytes: number): number {
  return Math.max(leastPaddedBytes, 2 ** Math.ceil(Math.log2(bytes)));
}

/** JSON would turn these into something else without a word. */
function exactly(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) {
    throw new OnyxError('INVALID_ARGUMENT', `${value} is not a number that can be used here.`);
  }
  return ArrayBuffer.isView(value) ? Array.from(value as Float32Array) : value;
}

export function jsonBytes(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value, exactly));
}

/** A whole message but for its padding, which `withPadding` adds. */
export function encode({ head, rows }: Message): Buffer {
  const json = jsonBytes(head);
  const bytes = Buffer.alloc(frameBytes + 4 + json.length + sum(rows.map(rowBytes)));
  bytes.writeDoubleLE(bytes.length - frameBytes, 0);
  let at = bytes.writeUInt32LE(json.length, frameBytes);
  at += json.copy(bytes, at);
  for (const { body, vector, score = 0 } of rows) {
    at = bytes.writeUInt32LE(body.length, at);
    at = bytes.writeUInt32LE(vector?.length ?? 0, at);
    at = bytes.writeDoubleLE(score, at);
    at += body.copy(bytes, at);
    if (vector) at += Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength).copy(bytes, at);
  }
  return bytes;
}

/** An encoded message, brought up to `totalBytes`. The padding takes no memory. */
export function* withPadding(encoded: Buffer, totalBytes: number = encoded.length): Generator<Buffer, void> {
  encoded.writeDoubleLE(totalBytes - encoded.length, 8);
  yield encoded;
  for (let left = totalBytes - encoded.length; left > 0; left -= chunkBytes) yield zeros.subarray(0, left);
}

/** The same bytes, in chunks of one size but for the last. */
export async function* evenChunks(pieces: Iterable<Buffer> | AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  let held: Buffer[] = [];
  let room = chunkBytes;
  for await (let piece of pieces) {
    while (piece.length >= room) {
      held.push(piece.subarray(0, room));
      piece = piece.subarray(room);
      yield joined(held);
      [held, room] = [[], chunkBytes];
    }
    if (piece.length > 0) held.push(piece);
    room -= piece.length;
  }
  if (held.length > 0) yield joined(held);
}

/** Padding that follows padding needs no copy. */
function joined(pieces: Buffer[]): Buffer {
  if (pieces.length === 1) return pieces[0];
  const isPadding = pieces.every(({ buffer }) => buffer === zeros.buffer);
  return isPadding ? zeros.subarray(0, sum(pieces.map(({ length }) => length))) : Buffer.concat(pieces);
}

export function badMessage(): OnyxError {
  return new OnyxError('INVALID_ARGUMENT', 'The message is cut short, or is not one that this version of Onyx sends.');
}

function parseHead(json: Buffer): object {
  try {
    const head = JSON.parse(json.toString());
    if (typeof head === 'object' && head !== null) return head;
  } catch {
    // The same refusal serves.
  }
  throw badMessage();
}

/** More than any call or reply has. Each takes far more memory than its header. */
const mostRows = 2 ** 18;

function decode(content: Buffer): Message {
  let at = 0;
  const take = (length: number): Buffer => {
    at += length;
    if (at > content.length) throw badMessage();
    return content.subarray(at - length, at);
  };
  const head = parseHead(take(take(4).readUInt32LE()));
  const rows: Row[] = [];
  while (at < content.length) {
    const header = take(rowHeaderBytes);
    const [body, numbers] = [take(header.readUInt32LE(0)), take(4 * header.readUInt32LE(4))];
    const vector = numbers.length > 0 ? new Float32Array(new Uint8Array(numbers).buffer) : undefined;
    if (rows.push({ body, vector, score: header.readDoubleLE(8) }) > mostRows) throw badMessage();
  }
  return { head, rows };
}

function lengthAt(frame: Buffer, at: number, most: number): number {
  const length = frame.readDoubleLE(at);
  if (Number.isInteger(length) && length >= 0 && length <= most) return length;
  throw badMessage();
}

/** Each message of a stream, once all of it has come. Its padding is dropped as it arrives. */
export async function* readMessages(
  chunks: Iterable<Buffer> | AsyncIterable<Buffer>,
  mostContentBytes: number,
): AsyncGenerator<Message, void> {
  let held: Buffer[] = [];
  let part: 'frame' | 'content' | 'padding' = 'frame';
  let [wanted, paddingBytes] = [frameBytes, 0];
  for await (let chunk of chunks) {
    while (chunk.length > 0 || wanted === 0) {
      const piece = chunk.subarray(0, wanted);
      if (part !== 'padding') held.push(piece);
      [chunk, wanted] = [chunk.subarray(piece.length), wanted - piece.length];
      if (wanted > 0) break;
      if (part === 'frame') {
        const frame = joined(held);
        paddingBytes = lengthAt(frame, 8, Number.MAX_SAFE_INTEGER);
        [part, wanted, held] = ['content', lengthAt(frame, 0, mostContentBytes), []];
      } else if (part === 'content') {
        [part, wanted] = ['padding', paddingBytes];
      } else {
        yield decode(joined(held));
        [part, wanted, held] = ['frame', frameBytes, []];
      }
    }
  }
  if (part !== 'frame' || held.length > 0) throw badMessage();
}
