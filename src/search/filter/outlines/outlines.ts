// What `autoFilter` keeps in memory: an outline of every record (see nodes.ts). Any path can be tested with no request,
// so a filter never shows that it names a new field.
//
// The outlines' total size follows the data, and is a secret. Only its rung leaves this file.
import { type ByteSink, type ByteSource, bytesOf } from '../../../crypto/byte-stream.js';
import type { KeyedHash } from '../../../crypto/keyed-hash.js';
import type { Bitset } from '../../../slots/bitset.js';
import type { FieldTest, OutlineTest, Scalar } from '../condition.js';
import { stepsOf, valuesAt } from '../path.js';
import { PAGE_ROWS, Sweep } from '../sweep.js';
import { NodeWriter } from './node-writer.js';
import { endOf, Kind, metadataOf, NO_NODE } from './nodes.js';
import { Shelves } from './shelves.js';
import { Signatures } from './signatures.js';
import { TestCompiler } from './test-compiler.js';

/** Rung 0 is this much for each slot, and each rung doubles it. */
const FIRST_RUNG_SLOT_BYTES = 64;
const PADDING_BATCH_BYTES = 2 ** 18;
/** At the slowest, testing one byte of an outline takes about as long as this many rows of a column. */
const ROWS_PER_BYTE = 8;
const NESTED_FILTER_WEIGHT = 256;
/** With more values than this, reading every outline is quicker than looking each one up. */
const MOST_LOOKED_UP_VALUES = 128;

/** The paths at and under which long strings keep their text; or everywhere, for outlines that are soon dropped. */
export type KeptText = readonly string[] | 'everywhere';

type Visitor = (slot: number, bytes: Buffer, outline: number) => void;

/** How many things a test compares each value with. A heavy test must look at the clock after fewer outlines. */
function weightOf(test: FieldTest | OutlineTest): number {
  if (test.kind === 'area') return 'polygon' in test.area ? [test.area.polygon, ...test.area.holes].flat().length : 0;
  if (test.kind === 'contains') return test.substrings.length;
  if (test.kind === 'words') return test.words.text.length;
  if (test.kind === 'in') return test.values.filter(Array.isArray).length;
  // A whole filter can hold any of those.
  return test.kind === 'element' ? NESTED_FILTER_WEIGHT : 0;
}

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
  private readonly signatures: Signatures;

  constructor(slots: number, keptText: KeptText, hash: KeyedHash) {
    this.slots = slots;
    this.keptText = keptText;
    this.shelves = new Shelves(slots);
    this.compiler = new TestCompiler(hash);
    this.writer = new NodeWriter(hash);
    this.signatures = new Signatures(slots, hash.all(['\0signatures'])[0] | 0);
  }

  /** The lowest rung that holds outlines of this total size. */
  static rungFor(slots: number, nodeBytes: number): number {
    let rung = 0;
    while (slots * FIRST_RUNG_SLOT_BYTES * 2 ** rung < nodeBytes) rung++;
    return rung;
  }

  /** Exactly what `write` takes on this rung, and what the outlines count for in memory. */
  static bytesFor(slots: number, rung: number): number {
    return Signatures.bytesFor(slots) + Shelves.framingBytes(slots) + slots * FIRST_RUNG_SLOT_BYTES * 2 ** rung;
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
    this.remove(slot);
    this.shelves.set(slot, writer.bytes);
    this.signatures.mark(slot, writer.bytes, metadataOf(writer.bytes, 0), true);
  }

  remove(slot: number): void {
    const { shelves } = this;
    const [bytes, outline] = [shelves.bytesOf(slot), shelves.startOf(slot)];
    if (outline !== NO_NODE) this.signatures.mark(slot, bytes, metadataOf(bytes, outline), false);
    shelves.delete(slot);
  }

  /** A new set of those slots `among` where the test holds. */
  async evaluate(field: string, test: FieldTest | OutlineTest, among: Bitset, sweep: Sweep): Promise<Bitset> {
    const passes = this.compiler.field(field, test);
    const matches = (await this.candidates(field, test, sweep))?.intersect(among) ?? among.copy();
    const dropUnlessPassing: Visitor = (slot, bytes, outline) => {
      if (!passes(bytes, metadataOf(bytes, outline))) matches.delete(slot);
    };
    await this.visit(matches, dropUnlessPassing, sweep, ROWS_PER_BYTE + weightOf(test));
    return matches;
  }

  /** Shows the outlines of some live slots to `visitor`, and lets the event loop turn meanwhile. */
  async visit(
    slots: Bitset,
    visitor: Visitor,
    sweep: Sweep = new Sweep(),
    rowsPerByte: number = ROWS_PER_BYTE,
  ): Promise<void> {
    const { shelves } = this;
    for (let slot = slots.nextMember(0); slot < slots.size; ) {
      let work = 0;
      for (; slot < slots.size && work < PAGE_ROWS; slot = slots.nextMember(slot + 1)) {
        const outline = shelves.startOf(slot);
        const bytes = shelves.bytesOf(slot);
        visitor(slot, bytes, outline);
        work += rowsPerByte * (endOf(bytes, outline) - outline);
      }
      await sweep.count(work);
    }
  }

  async write(sink: ByteSink): Promise<void> {
    const paddedBytes = Outlines.bytesFor(this.slots, this.rung) - Signatures.bytesFor(this.slots);
    for (const array of this.signatures.state()) await sink.write(bytesOf(array));
    await pad(paddedBytes - (await this.shelves.write(sink)), (zeros) => sink.write(zeros));
  }

  /** It reads the padding too: stopping early would show where that begins. */
  async read(source: ByteSource, rung: number): Promise<void> {
    const paddedBytes = Outlines.bytesFor(this.slots, rung) - Signatures.bytesFor(this.slots);
    for (const array of this.signatures.state()) await source.read(bytesOf(array));
    await pad(paddedBytes - (await this.shelves.read(source, paddedBytes)), (zeros) => source.read(zeros));
  }

  /** The slots that could pass a test of equality, where their signatures can tell. */
  private async candidates(field: string, test: FieldTest | OutlineTest, sweep: Sweep): Promise<Bitset | undefined> {
    const step = stepsOf(field).findLast((each) => 'key' in each);
    // A last part that is all digits may be a position in a list, and then it is no key.
    if (!step || !field.isWellFormed() || (step.kind === 'part' && step.position !== undefined)) return undefined;
    if (test.kind !== 'in' || test.values.length > MOST_LOOKED_UP_VALUES) return undefined;
    if (test.values.some((value) => value === null || Array.isArray(value))) return undefined;
    const scalars = test.values.map((value) => this.compiler.nodeOf(value as Scalar));
    return this.signatures.candidates(this.compiler.keyNode(step.key), scalars, sweep);
  }
}

async function pad(totalBytes: number, move: (zeros: Uint8Array) => Promise<void>): Promise<void> {
  const zeros = new Uint8Array(Math.min(totalBytes, PADDING_BATCH_BYTES));
  for (let left = totalBytes; left > 0; left -= zeros.length) await move(zeros.subarray(0, left));
}
