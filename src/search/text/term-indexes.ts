// All of a collection's inverted indexes: one for its text, and one for each kind of sparse vector. They are made from
// the records, live in memory alone, and answer with no request to the disk.
//
// Reading a record's words takes too long to do while a commit becomes visible. So `put` only notes the record, and
// `catchUp` does the work, with pauses. A ranking first awaits that, so it always sees every commit.

import { Breather } from '../../breather.js';
import type { ByteSink, ByteSource } from '../../crypto/byte-stream.js';
import type { KeyedHash } from '../../crypto/keyed-hash.js';
import { assert } from '../../errors.js';
import { Mutex } from '../../locks.js';
import type { Bitset } from '../../slots/bitset.js';
import { sum } from '../../sum.js';
import { fieldValue } from '../filter/fields.js';
import type { Scored } from './fusion.js';
import { InvertedIndex } from './inverted-index.js';
import { type Language, type LanguageName, loadLanguage } from './languages.js';
import { countHolders, rankByTerms } from './scoring.js';
import { DEAD } from './segment.js';
import { postingsRung } from './size.js';
import { TextReader } from './text-reader.js';

/** Among `fields`, it stands for the record's own text. */
export const TEXT_FIELD = '$text';
const PADDING_BYTES = 2 ** 20;

export interface TermSettings {
  textIndex?: { language: LanguageName; fields: string[] };
  sparseVectors?: Record<string, { idf: boolean }>;
}

export interface Sparse {
  indices: number[];
  values: number[];
}

export interface TermSource {
  text(): string | undefined;
  metadata(): unknown;
  sparse(): Record<string, Sparse> | undefined;
}

export function indexCountOf({ textIndex, sparseVectors = {} }: TermSettings): number {
  return (textIndex ? 1 : 0) + Object.keys(sparseVectors).length;
}

/** The strings and numbers in the fields, and in lists there. */
function textOf(source: TermSource, fields: string[]): string {
  const metadata = fields.some((field) => field !== TEXT_FIELD) ? source.metadata() : undefined;
  const values = fields.flatMap((field) => (field === TEXT_FIELD ? source.text() : fieldValue(metadata, field)));
  return values.filter((value) => typeof value === 'string' || typeof value === 'number').join('\n');
}

export class TermIndexes {
  /** The highest rung that `settle` or a seal has found. Unlike `rung`, it does not show whether a merge is due. */
  highestRung = 0;
  private readonly text: InvertedIndex | undefined;
  private readonly sparse: Map<string, InvertedIndex>;
  private readonly all: InvertedIndex[];
  private readonly waiting = new Map<number, TermSource>();
  private readonly intake = new Mutex();
  private readonly merging = new Mutex();
  private readonly breather = new Breather();
  private language: Language | undefined;
  /** It lasts until the next flush, so that what it remembers takes no memory between writes. */
  private reader: TextReader | undefined;

  constructor(
    slots: number,
    private readonly settings: TermSettings,
    private readonly hash: KeyedHash,
  ) {
    this.text = settings.textIndex && new InvertedIndex(slots);
    this.sparse = new Map(Object.keys(settings.sparseVectors ?? {}).map((name) => [name, new InvertedIndex(slots)]));
    this.all = [...(this.text ? [this.text] : []), ...this.sparse.values()];
  }

  /** All that may be shown of the postings' size, and only with no merge due. It is 0 for a collection that has no such index. */
  get rung(): number {
    return this.all.length === 0 ? 0 : postingsRung(this.bytes);
  }

  /** A slot's new contents. `source` stays readable until the next `absorb` or `catchUp` has settled. */
  put(slot: number, source: TermSource): void {
    if (this.all.length === 0) return;
    this.remove(slot);
    this.waiting.set(slot, source);
  }

  remove(slot: number): void {
    this.waiting.delete(slot);
    for (const index of this.all) index.remove(slot);
  }

  /** Reads the records that wait. A load calls it after each batch, so that many batches share a segment. */
  absorb(): Promise<void> {
    return this.intake.run(() => this.readWaiting());
  }

  /** Makes every record that was put findable. */
  catchUp(): Promise<void> {
    return this.intake.run(async () => {
      do {
        await this.readWaiting();
        for (const index of this.all) await index.flush(this.breather);
      } while (this.waiting.size > 0);
      this.reader = undefined;
    });
  }

  /** Catches up, and runs the merges that are due. Writes and rankings need not wait for it. */
  tidy(): Promise<void> {
    return this.merging.run(async () => {
      await this.catchUp();
      for (const index of this.all) await index.tidy(this.breather);
    });
  }

  /** Tidies, and notes the rung that is left. The caller changes nothing meanwhile. */
  async settle(): Promise<void> {
    await this.prepareLanguage();
    await this.tidy();
    this.highestRung = Math.max(this.highestRung, this.rung);
  }

  async rankText(text: string, allowed: Bitset, k: number): Promise<Scored> {
    assert(this.text, 'the caller has checked that there is a text index');
    const terms = new Map<number, number>();
    const reader = await this.newReader();
    await reader.read(text, { add: (key, weight) => terms.set(key, (terms.get(key) ?? 0) + weight) });
    await this.catchUp();
    return rankByTerms(this.text.segments, { terms, weighting: 'bm25', allowed, k }, this.breather);
  }

  /** If the values are `isWeighed` already, rarity is not applied to them again. */
  async rankSparse(
    name: string,
    { indices, values }: Sparse,
    allowed: Bitset,
    k: number,
    isWeighed = false,
  ): Promise<Scored> {
    const index = this.sparse.get(name);
    assert(index, 'the caller has checked the name');
    const terms = new Map(indices.map((key, place) => [key, values[place]]));
    const weighting = this.settings.sparseVectors?.[name].idf && !isWeighed ? 'idf' : 'dot';
    await this.catchUp();
    return rankByTerms(index.segments, { terms, weighting, allowed, k }, this.breather);
  }

  async countHolders(name: string, indices: number[]): ReturnType<typeof countHolders> {
    await this.catchUp();
    return countHolders(this.sparse.get(name)?.segments ?? [], indices, this.breather);
  }

  /** Writes exactly `rung` bytes. The caller has awaited `tidy`, and changed nothing since. */
  async save(sink: ByteSink): Promise<void> {
    for (const index of this.all) await index.save(sink);
    await inPieces(this.rung - this.bytes, (zeros) => sink.write(zeros));
  }

  /** It reads the padding too: stopping early would show where that begins. */
  async restore(source: ByteSource, rung: number): Promise<void> {
    await this.prepareLanguage();
    this.highestRung = rung;
    let left = rung;
    for (const index of this.all) left -= await index.restore(source, left);
    await inPieces(left, (padding) => source.read(padding));
  }

  private get bytes(): number {
    return sum(this.all.map(({ bytes }) => bytes));
  }

  /** The stemmer's code lies on the host's disk. Read at the first text, it would show that a record was no padding. */
  private async prepareLanguage(): Promise<void> {
    if (this.text) await this.newReader();
  }

  private async newReader(): Promise<TextReader> {
    this.language ??= await loadLanguage(this.settings.textIndex?.language ?? 'none');
    return new TextReader(this.language, this.hash, this.breather);
  }

  private async readWaiting(): Promise<void> {
    for (const [slot, source] of this.waiting) {
      if (this.text) await this.readText(this.text, slot, source);
      if (this.waiting.get(slot) === source) {
        if (this.sparse.size > 0) this.readSparse(slot, source);
        this.waiting.delete(slot);
      }
      for (const index of this.all) if (index.builder.isFull) await index.flush(this.breather);
      const pause = this.breather.breathe();
      if (pause) await pause;
    }
  }

  /** A record with no words is no document, so it does not lower the mean length. */
  private async readText({ builder }: InvertedIndex, slot: number, source: TermSource): Promise<void> {
    this.reader ??= await this.newReader();
    const length = await this.reader.read(textOf(source, this.settings.textIndex?.fields ?? []), builder);
    // The record may have gone during a pause.
    builder.end(length > 0 && this.waiting.get(slot) === source ? slot : DEAD, length);
  }

  private readSparse(slot: number, source: TermSource): void {
    for (const [name, { indices, values }] of Object.entries(source.sparse() ?? {})) {
      const builder = this.sparse.get(name)?.builder;
      for (let place = 0; place < indices.length; place++) builder?.add(indices[place], values[place]);
      builder?.end(slot, indices.length);
    }
  }
}

async function inPieces(bytes: number, use: (piece: Uint8Array) => Promise<void>): Promise<void> {
  const piece = new Uint8Array(Math.min(bytes, PADDING_BYTES));
  for (let left = bytes; left > 0; left -= piece.length) await use(piece.subarray(0, left));
}
