// Packs the records that arrive with a rewrite, and keeps them for its passes. They fill segments of one size, and only
// a full segment goes to the disk. So the host learns their size to within a segment, and of a few thousand nothing.

import { Breather } from '../../breather.js';
import { SealedReader, SealedWriter, type StreamPlace } from '../../crypto/sealed-stream.js';
import { inBackground } from '../../promises.js';
import { GrowingWords } from '../../slots/growing-words.js';
import { packBodies } from '../records/packed-body.js';
import type { RecordBody } from '../schema/record-body.js';

const SEGMENT_BYTES = 16 * 2 ** 20;
/** Enough to keep every core busy compressing, while the next batch is read. */
const BATCH_CHARACTERS = 2 ** 19;
const RECORD_CHARACTERS = 128;
const RECORDS_PER_BREATH = 4096;

export class PackedSpool {
  private readonly sizeList = new GrowingWords();
  private readonly writer: SealedWriter | undefined;
  /** Those that are not on the disk: all of them if there is no `place`, and else the last. */
  private readonly segments: Buffer[] = [];
  private spilled = 0;
  private filled = 0;
  private batch: RecordBody[] = [];
  private batchCharacters = 0;
  private packing: Promise<Uint8Array[]> | undefined;

  constructor(private readonly place?: StreamPlace) {
    this.writer = place && new SealedWriter(place);
  }

  /** Each record's size, once it is finished. */
  get sizes(): Uint32Array {
    return this.sizeList.words;
  }

  /** Returns whether the caller should now await `drain`. */
  add(body: RecordBody): boolean {
    this.batch.push(body);
    this.batchCharacters += RECORD_CHARACTERS + (body.text?.length ?? 0) + (body.metadataJson?.length ?? 0);
    this.batchCharacters += body.sparseBytes?.length ?? 0;
    return this.batchCharacters >= BATCH_CHARACTERS;
  }

  /** Starts to pack what has been added, and stores what was started before. */
  async drain(): Promise<void> {
    const earlier = this.packing;
    this.packing = this.batch.length > 0 ? inBackground(packBodies(this.batch)) : undefined;
    [this.batch, this.batchCharacters] = [[], 0];
    for (const record of (await earlier) ?? []) {
      if (this.segments.length === 0 || this.filled + record.length > SEGMENT_BYTES) await this.startSegment();
      this.segments[this.segments.length - 1].set(record, this.filled);
      this.filled += record.length;
      this.sizeList.push(record.length);
    }
  }

  async finish(): Promise<void> {
    await this.drain();
    await this.drain();
    await this.writer?.finish();
  }

  /** One whole pass. */
  async forEach(visit: (position: number, record: Uint8Array) => void): Promise<void> {
    const { sizes } = this;
    const breather = new Breather();
    let position = 0;
    for await (const segment of this.eachSegment()) {
      for (let start = 0; position < sizes.length && start + sizes[position] <= SEGMENT_BYTES; position++) {
        visit(position, new Uint8Array(segment.buffer, segment.byteOffset + start, sizes[position]));
        start += sizes[position];
        if (position % RECORDS_PER_BREATH === 0) await breather.breathe();
      }
    }
  }

  private async startSegment(): Promise<void> {
    this.filled = 0;
    if (!this.writer || this.segments.length === 0) {
      this.segments.push(Buffer.alloc(SEGMENT_BYTES));
      return;
    }
    await this.writer.write(this.segments[0]);
    this.spilled++;
  }

  private async *eachSegment(): AsyncGenerator<Buffer, void> {
    if (this.place && this.spilled > 0) {
      const reader = new SealedReader(this.place, this.spilled * SEGMENT_BYTES);
      const segment = Buffer.alloc(SEGMENT_BYTES);
      for (let count = 0; count < this.spilled; count++) {
        await reader.read(segment);
        yield segment;
      }
    }
    yield* this.segments;
  }
}
