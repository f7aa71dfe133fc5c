import { Contents } from '../../vault/contents.js';
import type { Site } from '../../vault/site.js';
import { newRecordStore } from '../records/record-layouts.js';
import type { BodyVisitor } from '../records/record-store.js';
import { consecutive, Entries } from '../schema/entries.js';
import { type Layout, NEXT_ID_BYTES } from '../schema/layout.js';
import { StoredBody } from '../schema/record-body.js';
import type { Version } from './version.js';

/** The share of `workMemory` that may hold a log's rows. */
export const LOG_MEMORY_SHARE = 1 / 4;

/** A batch of entries, and the record of each live row. */
export interface WholeEntries {
  entries: Entries;
  body(row: number): StoredBody;
}

/** Reads one version from the vault, in whole passes, as often as needed. It needs no trees and no lock. */
export class Scanner {
  readonly layout: Layout;
  /** The next number that `import` gives a record with no id. */
  readonly nextId: number;
  readonly model: Uint8Array;

  private constructor(
    readonly version: Version,
    private readonly contents: Contents,
  ) {
    this.layout = version.layout;
    this.nextId = Number(contents.preamble.readBigUInt64LE(0));
    this.model = contents.preamble.subarray(NEXT_ID_BYTES, NEXT_ID_BYTES + this.layout.index.modelBytes);
  }

  static async open(site: Site, version: Version, workBytes: number): Promise<Scanner> {
    const patchBytes = LOG_MEMORY_SHARE * workBytes;
    return new Scanner(version, await Contents.open(site, version.entry, version.head, { patchBytes }));
  }

  /** Every slot's entry, used or not, in order. Each batch is valid until the next is asked for. */
  async *entries(): AsyncGenerator<Entries, void, undefined> {
    for await (const { first, count, bytes } of this.contents.entries()) {
      yield new Entries(this.layout, consecutive(first, count), bytes);
    }
  }

  /** The same, with the records beside them. */
  async *wholeEntries(): AsyncGenerator<WholeEntries, void, undefined> {
    const { offset, bytes } = this.layout.record;
    for await (const entries of this.entries()) {
      yield { entries, body: (row) => new StoredBody(entries.rows, row * entries.width + offset, bytes) };
    }
  }

  /** Shows `visit` every live record, in any order. `onEntries` sees each batch of entries on the way. */
  async forEachBody(visit: BodyVisitor, onEntries?: (entries: Entries) => void): Promise<void> {
    const records = newRecordStore(this.layout);
    for await (const entries of this.entries()) {
      records.take(entries, visit);
      onEntries?.(entries);
    }
  }

  close(): Promise<void> {
    return this.contents.close();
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
