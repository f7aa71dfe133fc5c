/**
 * Hides whether bytes come from a file, a gzipped file or a pipe. A reader may `preview` the start as often as it likes,
 * and then `read` the whole, which a pipe allows only once. Formats that need `seekable` hold a pipe in memory.
 */
import { createReadStream } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { pipeline, Readable, type Transform } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { OnyxError } from '../errors.js';
import { ByteReader } from './byte-reader.js';
import { fileLimits } from './limits.js';
import { closedReader, openNamedPipe, Pipe } from './pipe.js';
import { cutOff, damaged, fileFailure, invalid, mebibytes, tooLarge } from './problems.js';
import type { Source } from './types.js';

const chunkBytes = 2 ** 20;

/** Bytes that can be read at any position. */
export interface Seekable {
  size: number;
  read(position: number, length: number): Promise<Buffer>;
}

export async function* readRange(file: Seekable, start: number, end: number): AsyncGenerator<Buffer> {
  for (let position = start; position < end; position += chunkBytes) {
    yield await file.read(position, Math.min(chunkBytes, end - position));
  }
}

/** The bytes of a pipe, unpacked, and the way to end a wait for them. */
interface Piped {
  chunks: AsyncGenerator<Buffer>;
  end(): void;
}

/** The bytes of one file or pipe, unpacked. It holds no file open between reads, so thousands can wait their turn. */
export class Input {
  readonly name: string;
  /** Set for a plain file that is not packed. */
  readonly path: string | undefined;
  /** Known unless the bytes are piped or gzipped. */
  readonly size: number | undefined;
  readonly #reopen: (() => AsyncIterable<Buffer>) | undefined;
  readonly #pipe: Piped | undefined;
  /** What has been looked at of a pipe, to be served again. */
  #seen: Buffer[] = [];
  #seenBytes = 0;
  #spent = false;
  #closed = false;
  #held: Buffer | undefined;

  constructor(name: string, bytes: (() => AsyncIterable<Buffer>) | Piped, size?: number, path?: string) {
    this.name = name;
    this.size = size;
    this.path = path;
    if (typeof bytes === 'function') this.#reopen = bytes;
    else this.#pipe = bytes;
  }

  get rereadable(): boolean {
    return this.#reopen !== undefined || this.#held !== undefined;
  }

  /** The bytes from the start. Only this uses a pipe up. */
  read(): AsyncIterable<Buffer> {
    return this.#chunks(false);
  }

  /** The bytes from the start, for a reader that will stop early. */
  preview(): AsyncIterable<Buffer> {
    return this.#chunks(true);
  }

  async head(length: number): Promise<Buffer> {
    const reader = new ByteReader(this.preview());
    return reader.read(length).finally(() => reader.close());
  }

  /** The whole content in memory. It is never spooled to disk, where the host could read it. */
  async hold(): Promise<Buffer> {
    if (this.#held) return this.#held;
    if ((this.size ?? 0) > fileLimits.heldBytes) throw this.#tooMuchToHold();
    const parts: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of this.read()) {
      bytes += chunk.length;
      if (bytes > fileLimits.heldBytes) throw this.#tooMuchToHold();
      parts.push(chunk);
    }
    this.#held = Buffer.concat(parts);
    return this.#held;
  }

  async seekable(): Promise<Seekable> {
    const { path, name } = this;
    const size = this.size ?? (await this.hold()).length;
    const read = async (position: number, length: number): Promise<Buffer> => {
      if (!(position >= 0 && length >= 0 && position + length <= size))
        throw cutOff(name, 'it points past its own end');
      return path ? readAt(path, position, length) : (await this.hold()).subarray(position, position + length);
    };
    return { size, read };
  }

  /** Frees what can be unpacked again. */
  release(): void {
    if (this.#reopen) this.#held = undefined;
  }

  async close(): Promise<void> {
    this.#held = undefined;
    this.#seen = [];
    this.#closed = true;
    this.#pipe?.end();
    await this.#pipe?.chunks.return(undefined);
  }

  async *#chunks(keep: boolean): AsyncGenerator<Buffer> {
    const held = this.#held;
    if (held) for (let at = 0; at < held.length; at += chunkBytes) yield held.subarray(at, at + chunkBytes);
    else if (this.#reopen) yield* this.#reopen();
    else if (this.#pipe) yield* this.#pipeChunks(this.#pipe.chunks, keep);
  }

  async *#pipeChunks(pipe: AsyncIterator<Buffer>, keep: boolean): AsyncGenerator<Buffer> {
    if (this.#spent) throw invalid(this.name, 'a pipe can be read only once. Save it as a file to read it again.');
    this.#spent = !keep;
    yield* keep ? this.#seen.slice() : this.#seen.splice(0);
    for (let next = await pipe.next(); !next.done; next = await pipe.next()) {
      if (keep) {
        this.#seenBytes += next.value.length;
        if (this.#seenBytes > fileLimits.heldBytes) throw this.#tooMuchToHold();
        this.#seen.push(next.value);
      }
      yield next.value;
    }
    // A pipe that we closed seems to end, and what came of it must not pass for the whole.
    if (this.#closed) throw closedReader();
  }

  #tooMuchToHold(): OnyxError {
    const limit = mebibytes(fileLimits.heldBytes);
    return tooLarge(
      this.name,
      `this format needs seeking, so piped or packed it is held in memory, and it is over the limit of ${limit}. ` +
        'Save it as a plain file, not packed, and give its path.',
    );
  }
}

/** `signal` ends any wait for a pipe. */
export async function openInput(source: Source, signal?: AbortSignal): Promise<Input> {
  if (typeof source !== 'string') {
    if (typeof source?.stream?.[Symbol.asyncIterator] === 'function')
      return openPipe(source.name, new Pipe(source.stream, signal));
    throw new OnyxError('INVALID_ARGUMENT', 'A source must be a path, or { name, stream }.');
  }
  const unreadable = (error: unknown): Promise<never> => Promise.reject(fileFailure(source, 'read', error));
  const status = await stat(source).catch(unreadable);
  if (status.isDirectory()) throw invalid(source, 'it is a folder. Name the files in it, as in FOLDER/*.parquet.');
  if (!status.isFile()) {
    const stream = status.isFIFO() ? await openNamedPipe(source).catch(unreadable) : createReadStream(source);
    return openPipe(source, new Pipe(stream, signal, () => stream.destroy()));
  }
  const bytes = (): AsyncIterable<Buffer> => buffers(source, createReadStream(source, { highWaterMark: chunkBytes }));
  if (!isGzip(await readAt(source, 0, Math.min(8, status.size)))) return new Input(source, bytes, status.size, source);
  return new Input(source, () => unpack(source, 'gzip', bytes(), createGunzip({ chunkSize: chunkBytes })));
}

async function openPipe(name: string, pipe: Pipe): Promise<Input> {
  const reader = new ByteReader(buffers(name, pipe));
  try {
    const packed = isGzip(await reader.peek(8));
    const chunks = packed
      ? unpack(name, 'gzip', reader.rest(), createGunzip({ chunkSize: chunkBytes }))
      : reader.rest();
    return new Input(name, { chunks, end: pipe.end });
  } catch (error) {
    pipe.end();
    throw error;
  }
}

/**
 * An fbin file of 559,903 rows happens to begin with gzip's magic number. The next four bytes tell them apart: fbin has
 * its dimensions there, and gzip has a time stamp, which is zero or far larger.
 */
function isGzip(head: Buffer): boolean {
  if (head.length < 8 || head.readUIntBE(0, 3) !== 0x1f8b08) return false;
  const stamp = head.readUInt32LE(4);
  return stamp < 2 || stamp > 65_536;
}

export async function* unpack(
  name: string,
  kind: string,
  packed: AsyncIterable<Buffer>,
  unpacker: Transform,
): AsyncGenerator<Buffer> {
  try {
    // A failure of either side reaches us through the iteration.
    yield* pipeline(Readable.from(packed, { objectMode: false }), unpacker, () => {});
  } catch (error) {
    throw damaged(name, kind, error);
  }
}

async function* buffers(name: string, stream: AsyncIterable<Uint8Array | string>): AsyncGenerator<Buffer> {
  try {
    for await (const chunk of stream) {
      const bytes = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk as Uint8Array);
      for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
    }
  } catch (error) {
    throw fileFailure(name, 'read', error);
  }
}

async function readAt(path: string, position: number, length: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafeSlow(length);
  try {
    const file = await open(path);
    const { bytesRead } = await file.read(bytes, 0, length, position).finally(() => file.close());
    if (bytesRead < length) throw cutOff(path, 'it shrank while it was being read');
    return bytes;
  } catch (error) {
    throw fileFailure(path, 'read', error);
  }
}
