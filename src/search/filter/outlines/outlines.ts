// What `autoFilter` keeps in memory: an outline of every record (see nodes.ts). Any path can be tested with no request,
// so a filter never shows that it names a new field.
//
// The outlines' total size follows the data, and is a secret. Only its rung leaves this file.
import type { ByteSink, ByteSource } from '../../../crypto/byte-stream.js';
import type { KeyedHash } from '../../../crypto/keyed-hash.js';
import { Bitset } from '../../../slots/bitset.js';
import type { FieldTest, OutlineTest } from '../condition.js';
import { valuesAt } from '../path.js';
import { PAGE_ROWS, Sweep } from '../sweep.js';
import { NodeWriter } from './node-writer.js';
import { endOf, Kind, metadataOf, NO_NODE } from './nodes.js';
import { Shelves } from './shelves.js';
import { TestCompiler } from './test-compiler.js';

/** Rung 0 is this much for each slot, and each rung doubles it. */
const FIRST_RUNG_SLOT_BYTES = 64;
const PADDING_BATCH_BYTES = 2 ** 18;
/** At the slowest, testing one byte of an outline takes about as long as this many rows of a column. */
const ROWS_PER_BYTE = 8;

/** The paths at and under which long strings keep their text; or everywhere, for outlines that are soon dropped. */
export type KeptText = readonly string[] | 'everywhere';

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

export class Outlines {
  readonly shelves: Shelves;
  readonly compiler: TestCompiler;
  private readonly slots: number;
  private readonly keptText: KeptText;
  private readonly writer: NodeWriter;

  constructor(slots: number, keptText: KeptText, hash: KeyedHash) {
    this.slots = slots;
    this.keptText = keptText;
    this.shelves = new Shelves(slots);
    this.compiler = new TestCompiler(hash);
    this.writer = new NodeWriter(hash);
  }

  /** The lowest rung that holds outlines of this total size. */
  static rungFor(slots: number, nodeBytes: number): number {
    let rung = 0;
    while (slots * FIRST_RUNG_SLOT_BYTES * 2 ** rung < nodeBytes) rung++;
    return rung;
  }

  /** Exactly what `write` takes on this rung, and what the outlines count for in memory. */
  static bytesFor(slots: number, rung: number): number {
    return Shelves.framingBytes(slots) + slots * FIRST_RUNG_SLOT_BYTES * 2 ** rung;
  }

  get rung(): number {
    return Outlines.rungFor(this.slots, this.shelves.nodeBytes);
  }

  set(slot: number, id: string, metadata: unknown): void {
    const { writer, keptText } = this;
    let kept: Set<string> | undefined;
    writer.keepsText = (text): boolean => {
      if (keptText === 'everywhere') return true;
      kept ??= new Set(stringsIn(keptText.map((field) => valuesAt(metadata, field))));
      return kept.has(text);
    };
    writer.length = 0;
    const outline = writer.open(Kind.list);
    writer.name(id);
    writer.value(metadata ?? {});
    writer.close(outline);
    this.shelves.set(slot, writer.bytes);
  }

  remove(slot: number): void {
    this.shelves.delete(slot);
  }

  /** A new set of the slots where the test holds. It looks at every outline, whatever it finds. */
  async evaluate(field: string, test: FieldTest | OutlineTest, sweep: Sweep): Promise<Bitset> {
    const passes = this.compiler.field(field, test);
    const matches = new Bitset(this.slots);
    await this.visit((slot, bytes, outline) => {
      if (passes(bytes, metadataOf(bytes, outline))) matches.add(slot);
    }, sweep);
    return matches;
  }

  /** Shows each outline to `visitor`, and lets the event loop turn meanwhile. */
  async visit(
    visitor: (slot: number, bytes: Buffer, outline: number) => void,
    sweep: Sweep = new Sweep(),
  ): Promise<void> {
    const { shelves, slots } = this;
    for (let slot = 0; slot < slots; ) {
      let work = 0;
      for (; slot < slots && work < PAGE_ROWS; slot++, work++) {
        const outline = shelves.startOf(slot);
        if (outline === NO_NODE) continue;
        const bytes = shelves.bytesOf(slot);
        visitor(slot, bytes, outline);
        work += ROWS_PER_BYTE * (endOf(bytes, outline) - outline);
      }
      await sweep.count(work);
    }
  }

  async write(sink: ByteSink): Promise<void> {
    const paddedBytes = Outlines.bytesFor(this.slots, this.rung);
    await pad(paddedBytes - (await this.shelves.write(sink)), (zeros) => sink.write(zeros));
  }

  /** It reads the padding too: stopping early would show where that begins. */
  async read(source: ByteSource, rung: number): Promise<void> {
    const paddedBytes = Outlines.bytesFor(this.slots, rung);
    await pad(paddedBytes - (await this.shelves.read(source, paddedBytes)), (zeros) => source.read(zeros));
  }
}

async function pad(totalBytes: number, move: (zeros: Uint8Array) => Promise<void>): Promise<void> {
  const zeros = new Uint8Array(Math.min(totalBytes, PADDING_BATCH_BYTES));
  for (let left = totalBytes; left > 0; left -= zeros.length) await move(zeros.subarray(0, left));
}
