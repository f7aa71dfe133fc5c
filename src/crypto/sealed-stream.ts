import type { DiskFile } from '../disk/disk.js';
import { inBackground, readFully, writeFully } from '../disk/transfer.js';
import { OnyxError } from '../errors.js';
import { slotCipher, TAG_BYTES } from '../kernels/slot-cipher.js';
import type { ByteSink, ByteSource } from './byte-stream.js';

const SEALED_CHUNK_BYTES = 256 * 1024;
const PLAIN_CHUNK_BYTES = SEALED_CHUNK_BYTES - TAG_BYTES;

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

/** Like the reader, it ciphers in place and takes turns with two buffers, so that a long stream makes no garbage. */
export class SealedWriter implements ByteSink {
  private readonly place: StreamPlace<Pick<DiskFile, 'write'>>;
  private readonly cipher = slotCipher();
  private readonly buffers: Uint8Array[] = [];
  private filled = 0;
  private chunks = 0;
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
    await this.writing;
    return totalBytes;
  }

  private get filling(): Uint8Array {
    this.buffers[this.chunks % 2] ??= new Uint8Array(SEALED_CHUNK_BYTES);
    return this.buffers[this.chunks % 2];
  }

  private async flush(): Promise<void> {
    const { file, key, offset } = this.place;
    const sealed = this.filling.subarray(0, this.filled + TAG_BYTES);
    const number = this.chunks++;
    this.cipher.sealSlots(key, number, sealed, 1, this.filled);
    this.filled = 0;
    await this.writing;
    this.writing = inBackground(writeFully(file, sealed, offset + number * SEALED_CHUNK_BYTES));
  }
}

/** Reads a stream whose length the caller knows from a trusted place, which is what exposes a cut. */
export class SealedReader implements ByteSource {
  private readonly place: StreamPlace<Pick<DiskFile, 'read'>>;
  private readonly totalBytes: number;
  private readonly cipher = slotCipher();
  private readonly buffers: Uint8Array[] = [];
  private plain: Uint8Array = new Uint8Array(0);
  private chunks: number;
  /** The bytes of the first chunk that come before the start. */
  private skippedBytes: number;
  private reading: Promise<Uint8Array | undefined> | undefined;

  constructor(place: StreamPlace<Pick<DiskFile, 'read'>>, plainBytes: number, startBytes = 0) {
    this.place = place;
    this.chunks = Math.floor(startBytes / PLAIN_CHUNK_BYTES);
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
    const number = this.chunks++;
    const sealed = await (this.reading ?? this.fetch(number));
    if (!sealed || !this.cipher.openSlots(this.place.key, number, sealed, 1, sealed.length - TAG_BYTES)) {
      const fault = sealed ? 'is damaged' : 'is cut short';
      throw new OnyxError('CORRUPT', `${this.place.path} ${fault} in chunk ${number}. Restore it from a backup.`);
    }
    this.reading = inBackground(this.fetch(number + 1));
    const plain = sealed.subarray(this.skippedBytes, -TAG_BYTES);
    this.skippedBytes = 0;
    return plain;
  }

  private async fetch(number: number): Promise<Uint8Array | undefined> {
    const start = number * SEALED_CHUNK_BYTES;
    if (start >= this.totalBytes) return undefined;
    const length = Math.min(SEALED_CHUNK_BYTES, this.totalBytes - start);
    this.buffers[number % 2] ??= new Uint8Array(length);
    const sealed = this.buffers[number % 2].subarray(0, length);
    return (await readFully(this.place.file, sealed, this.place.offset + start)) ? sealed : undefined;
  }
}
