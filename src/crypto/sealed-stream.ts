// Other threads cipher a stream's chunks in place, several at once, in a few buffers that take turns. Every request is made
// by the caller's own call, never when a thread finishes, so the order of requests owes nothing to timing.
import type { DiskFile } from '../disk/disk.js';
import { readFully, writeFully } from '../disk/transfer.js';
import { OnyxError } from '../errors.js';
import { GroupCipher, type SlotGroups } from '../kernels/group-cipher.js';
import { TAG_BYTES } from '../kernels/slot-cipher.js';
import { inBackground } from '../promises.js';
import type { ByteSink, ByteSource } from './byte-stream.js';

const SEALED_CHUNK_BYTES = 256 * 1024;
const PLAIN_CHUNK_BYTES = SEALED_CHUNK_BYTES - TAG_BYTES;
const CHUNKS_BEING_SEALED = 2;
/** One more is being filled, and one written. */
const WRITE_BUFFERS = CHUNKS_BEING_SEALED + 2;
const MOST_CHUNKS_AHEAD = 7;
const READ_BUFFERS = MOST_CHUNKS_AHEAD + 1;

/** Where a stream of numbered, sealed chunks lies. Its key serves this one stream, which is written once. */
export interface StreamPlace<File = DiskFile> {
  file: File;
  path: string;
  key: Uint8Array;
  offset: number;
}

export function sealedBytes(plainBytes: number): number {
  return plainBytes + Math.ceil(plainBytes / PLAIN_CHUNK_BYTES) * TAG_BYTES;
}

function chunkOf(key: Uint8Array, number: number, bytes: Uint8Array): SlotGroups {
  const slots = { groupBytes: bytes.length, groupSlots: 1, plainBytes: bytes.length - TAG_BYTES };
  return { keys: key, firstNonces: Uint32Array.of(number), bytes, ...slots };
}

export class SealedWriter implements ByteSink {
  private readonly place: StreamPlace<Pick<DiskFile, 'write'>>;
  private readonly cipher = new GroupCipher();
  private readonly buffers: Uint8Array[] = [];
  private filled = 0;
  private chunks = 0;
  private readonly sealing: Promise<Uint8Array>[] = [];
  private writing: Promise<void> | undefined;

  constructor(place: StreamPlace<Pick<DiskFile, 'write'>>) {
    this.place = place;
  }

  async write(bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length; ) {
      const part = bytes.subarray(done, done + PLAIN_CHUNK_BYTES - this.filled);
      this.filling.set(part, this.filled);
      this.filled += part.length;
      done += part.length;
      if (this.filled === PLAIN_CHUNK_BYTES) await this.flush();
    }
  }

  /** Writes the last chunk, and returns the stream's length on disk. It does not sync. */
  async finish(): Promise<number> {
    const totalBytes = sealedBytes(this.chunks * PLAIN_CHUNK_BYTES + this.filled);
    if (this.filled > 0) await this.flush();
    while (this.sealing.length > 0) await this.append();
    await this.writing;
    return totalBytes;
  }

  private get filling(): Uint8Array {
    this.buffers[this.chunks % WRITE_BUFFERS] ??= new Uint8Array(SEALED_CHUNK_BYTES);
    return this.buffers[this.chunks % WRITE_BUFFERS];
  }

  private async flush(): Promise<void> {
    const chunk = chunkOf(this.place.key, this.chunks, this.filling.subarray(0, this.filled + TAG_BYTES));
    this.sealing.push(inBackground(this.cipher.seal(chunk).then(() => chunk.bytes)));
    this.chunks++;
    this.filled = 0;
    if (this.sealing.length > CHUNKS_BEING_SEALED) await this.append();
  }

  private async append(): Promise<void> {
    const { file, offset } = this.place;
    const number = this.chunks - this.sealing.length;
    const [sealed] = await Promise.all([this.sealing[0], this.writing]);
    this.sealing.shift();
    this.writing = inBackground(writeFully(file, sealed, offset + number * SEALED_CHUNK_BYTES));
  }
}

/** Reads a stream whose length the caller knows from a trusted place, which is what exposes a cut. */
export class SealedReader implements ByteSource {
  private readonly place: StreamPlace<Pick<DiskFile, 'read'>>;
  private readonly totalBytes: number;
  private readonly cipher = new GroupCipher();
  private readonly buffers: Uint8Array[] = [];
  private plain: Uint8Array = new Uint8Array(0);
  private nextToFetch: number;
  private chunksRead = 0;
  /** The bytes of the first chunk that come before the start. */
  private skippedBytes: number;
  private readonly ahead: Promise<Uint8Array>[] = [];

  constructor(place: StreamPlace<Pick<DiskFile, 'read'>>, plainBytes: number, startBytes = 0) {
    this.place = place;
    this.nextToFetch = Math.floor(startBytes / PLAIN_CHUNK_BYTES);
    this.skippedBytes = startBytes % PLAIN_CHUNK_BYTES;
    this.totalBytes = sealedBytes(plainBytes);
  }

  async read(into: Uint8Array): Promise<void> {
    for (let done = 0; done < into.length; ) {
      if (this.plain.length === 0) this.plain = await this.nextChunk();
      const part = this.plain.subarray(0, into.length - done);
      into.set(part, done);
      this.plain = this.plain.subarray(part.length);
      done += part.length;
    }
  }

  private async nextChunk(): Promise<Uint8Array> {
    // It reads ahead by no more than it has read, since many readers want only the start of what follows.
    const wanted = 1 + Math.min(this.chunksRead++, MOST_CHUNKS_AHEAD);
    while (this.ahead.length < wanted) this.ahead.push(inBackground(this.fetch(this.nextToFetch++)));
    const plain = (await this.ahead[0]).subarray(this.skippedBytes);
    this.ahead.shift();
    this.skippedBytes = 0;
    return plain;
  }

  private async fetch(number: number): Promise<Uint8Array> {
    const { file, key, offset } = this.place;
    const start = number * SEALED_CHUNK_BYTES;
    const length = Math.min(SEALED_CHUNK_BYTES, this.totalBytes - start);
    if (length <= 0) throw this.corrupt('is cut short', number);
    this.buffers[number % READ_BUFFERS] ??= new Uint8Array(length);
    const sealed = this.buffers[number % READ_BUFFERS].subarray(0, length);
    if (!(await readFully(file, sealed, offset + start))) throw this.corrupt('is cut short', number);
    if (!(await this.cipher.open(chunkOf(key, number, sealed)))) throw this.corrupt('is damaged', number);
    return sealed.subarray(0, -TAG_BYTES);
  }

  private corrupt(fault: string, number: number): OnyxError {
    return new OnyxError('CORRUPT', `${this.place.path} ${fault} in chunk ${number}. Restore it from a backup.`);
  }
}
