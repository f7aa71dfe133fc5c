import { Contents } from '../../vault/contents.js';
import { ENTRIES, type RowGroup } from '../../vault/log/changes.js';
import type { Site } from '../../vault/site.js';
import type { BodyVisitor, RecordKeeper } from '../records/record-keeper.js';
import { newRecordKeeper } from '../records/record-layouts.js';
import { Tails } from '../records/tails.js';
import { allowForParsing } from '../schema/allowances.js';
import { asEntries, consecutive, Entries } from '../schema/entries.js';
import { type Layout, NEXT_ID_BYTES, TAILS } from '../schema/layout.js';
import { firstTally, type Tally, tallyIn } from '../schema/tally.js';
import type { Version } from './version.js';

/** The share of `workMemory` that may hold a log's rows. */
export const LOG_MEMORY_SHARE = 1 / 4;

/** Long work awaits it after each batch, with that batch's size. It may pause the work, or end it by throwing. */
export type Rest = (bytes: number) => Promise<void> | void;

export interface ScanOptions {
  workBytes: number;
  rest?: Rest;
}

/** Reads one version from the vault, in whole passes, as often as needed. It needs no trees and no lock. */
export class Scanner {
  readonly layout: Layout;
  readonly model: Uint8Array;
  readonly tails = new Tails();
  tally: Tally;
  /** What the first pass over the records has learnt of where they lie. */
  private records: RecordKeeper | undefined;

  private constructor(
    readonly version: Version,
    readonly options: ScanOptions,
    private readonly contents: Contents,
    preamble: Buffer,
  ) {
    this.layout = version.layout;
    this.model = preamble.subarray(NEXT_ID_BYTES, NEXT_ID_BYTES + this.layout.index.modelBytes);
    const first = firstTally(this.layout, Number(preamble.readBigUInt64LE(0)));
    // Frames of format 1 have no tally, and use no slot twice.
    this.tally = { ...first, usedSlots: first.usedSlots + version.head.inserted };
  }

  static async open(site: Site, version: Version, options: ScanOptions): Promise<Scanner> {
    const contents = new Contents(site, version.entry, version.head, LOG_MEMORY_SHARE * options.workBytes);
    await contents.open();
    try {
      const scanner = new Scanner(version, options, contents, await contents.preamble());
      await scanner.replay();
      return scanner;
    } catch (error) {
      await contents.close();
      throw error;
    }
  }

  /** Goes on after `close`, while the version is still the current one. */
  async reopen(): Promise<Scanner> {
    await this.contents.open();
    return this;
  }

  /** Every block of an array, used or not, in order. Each batch is valid until the next is asked for. */
  async *rows(array: number): AsyncGenerator<RowGroup, void, undefined> {
    for await (const { first, count, bytes } of this.contents.blocks(array)) {
      allowForParsing(this.layout, count);
      yield { array, offset: 0, width: bytes.length / count, slots: consecutive(first, count), rows: bytes };
      await this.options.rest?.(bytes.length);
    }
  }

  /** A caller that makes much more of each row than its entry holds asks for fewer at a time. */
  async *entries(mostRows: number = this.layout.slots): AsyncGenerator<Entries, void, undefined> {
    for await (const { slots, rows, width } of this.rows(ENTRIES)) {
      for (let first = 0; first < slots.length; first += mostRows) {
        const end = first + mostRows;
        yield new Entries(this.layout, slots.subarray(first, end), rows.subarray(first * width, end * width));
      }
    }
  }

  /** The rows of every store: the entries, and then any pages. */
  async *allRows(): AsyncGenerator<RowGroup, void, undefined> {
    for (const array of new Set(this.layout.stores.map((store) => store.array))) yield* this.rows(array);
  }

  /** Shows `visit` every live record, in any order. `onRows` sees each batch on the way: the first time, of every array. */
  async forEachBody(visit: BodyVisitor, onRows?: (group: RowGroup) => void): Promise<void> {
    const known = this.records;
    const records = known ?? newRecordKeeper(this.layout, this.tails);
    known?.rewind();
    for await (const group of known ? this.rows(known.array) : this.allRows()) {
      records.take(group, visit);
      onRows?.(group);
    }
    records.checkComplete();
    this.records = records;
  }

  close(): Promise<void> {
    return this.contents.close();
  }

  /** Brings all that is not a block up to the version's head: the tally, the tails, and the index's model. */
  private async replay(): Promise<void> {
    const { layout, contents } = this;
    if (layout.pages) await this.tails.read(contents.source(TAILS), layout.pages.tailBytes);
    await contents.replay((changes) => {
      this.tally = tallyIn(changes.note) ?? this.tally;
      this.tails.apply(layout, changes);
      for (const group of changes.groups) this.learn(group);
      return this.options.rest?.(0);
    });
  }

  private learn(group: RowGroup): void {
    const { index, part, vector } = this.layout;
    const entries = index.learn && asEntries(this.layout, group);
    if (!entries) return;
    for (const row of entries.liveRows()) index.learn?.(this.model, entries.cell(row, part), entries.cell(row, vector));
  }
}

/** Uses a scanner that is being opened, and closes it. */
export async function withScanner<Result>(
  opening: Promise<Scanner>,
  use: (scanner: Scanner) => Promise<Result>,
): Promise<Result> {
  const scanner = await opening;
  try {
    return await use(scanner);
  } finally {
    await scanner.close();
  }
}
