// A collection as of one commit: its snapshot, corrected from its log. It is read only in whole sequential passes, which
// is what makes the vault oblivious.
//
// The log's rows are held in memory while the snapshot streams by. A log that is too long for that is read once for each
// range of blocks instead. The ranges follow from public sizes, never from where the rows fall.
import { deriveKey } from '../crypto/keys.js';
import { SealedReader, type StreamPlace, sealedBytes } from '../crypto/sealed-stream.js';
import { assert, OnyxError } from '../errors.js';
import { bestEffort } from '../promises.js';
import { Bitset } from '../slots/bitset.js';
import { EntryState, rangeOf, rowBytes } from './columns.js';
import { type Changes, ENTRIES, NO_SLOT } from './log/changes.js';
import { emptyHead } from './log/frame.js';
import { commitsBetween } from './log/log-reader.js';
import { Patch } from './log/patch.js';
import type { LogHead, ManifestEntry } from './manifest/manifest.js';
import { type OpenFile, openListedFile, type Site, secretOf } from './site.js';
import { arrayOffset, arraysOf, blocksPerBatch, snapshotPlainBytes } from './snapshot.js';
import type { StoredFile } from './storage.js';

/** Consecutive blocks. The bytes are valid until the next batch is asked for. */
export interface BlockBatch {
  first: number;
  count: number;
  bytes: Uint8Array;
}

/** Use it in this order: `open`, `preamble`, `replay`, and then any passes. */
export class Contents {
  private readonly deleted: Bitset;
  private readonly stateOffset: number;
  /** For each array the whole log, if that fits. */
  private wholePatches: Patch[] | undefined;
  private opened: { snapshot: StreamPlace<StoredFile>; log: OpenFile } | undefined;

  /** `patchBytes` is the most memory that the log's rows may take. */
  constructor(
    private readonly site: Site,
    private readonly entry: ManifestEntry,
    private readonly head: LogHead,
    private readonly patchBytes: number,
  ) {
    this.deleted = new Bitset(entry.slots);
    this.stateOffset = rangeOf(entry.columns, 'state').offset;
  }

  /** Reads and authenticates every byte of a collection's files, and reports them as it goes. */
  static async authenticate(site: Site, entry: ManifestEntry, onRead: (bytes: number) => void): Promise<void> {
    const { head } = entry.logs[0];
    const contents = new Contents(site, entry, head, 0);
    await contents.open();
    try {
      await contents.replay(() => undefined);
      const plainBytes = snapshotPlainBytes(entry);
      const reader = contents.readerFrom(0);
      const buffer = new Uint8Array(blocksPerBatch(plainBytes, 1));
      for (let done = 0; done < plainBytes; done += buffer.length) {
        const part = buffer.subarray(0, plainBytes - done);
        await reader.read(part);
        onRead(sealedBytes(done + part.length) - sealedBytes(done) + (done === 0 ? head.bytes : 0));
      }
    } finally {
      await contents.close();
    }
  }

  /** The open files stay readable after a rewrite has replaced them. It may follow `close`, if none has. */
  async open(): Promise<void> {
    const { site, entry } = this;
    const [{ file: name, salt, bytes }] = entry.snapshots;
    const snapshot = await openListedFile(site, name);
    try {
      const size = await snapshot.file.size();
      if (size !== bytes || bytes !== sealedBytes(snapshotPlainBytes(entry))) {
        const message = `${snapshot.path} has ${size} bytes, not what the manifest says. Restore a backup.`;
        throw new OnyxError('CORRUPT', message);
      }
      const key = deriveKey(secretOf(site, entry), 'snapshot', Buffer.from(salt, 'hex'));
      this.opened = { snapshot: { ...snapshot, key, offset: 0 }, log: await openListedFile(site, entry.logs[0].file) };
    } catch (error) {
      await bestEffort(snapshot.file.close());
      throw error;
    }
  }

  /** A copy of the preamble, as the snapshot has it. */
  async preamble(): Promise<Buffer> {
    const preamble = Buffer.alloc(rowBytes(this.entry.preamble));
    await this.readerFrom(0).read(preamble);
    return preamble;
  }

  /** Reads the log, and shows `visit` each commit. */
  async replay(visit: (changes: Changes) => Promise<void> | void): Promise<void> {
    const fits = this.head.bytes <= this.patchBytes;
    const patches = arraysOf(this.entry).map(({ blocks }) => new Patch(0, blocks));
    for await (const changes of this.commits()) {
      this.noteDeletions(changes);
      if (fits) for (const group of changes.groups) patches[group.array].add(group);
      await visit(changes);
    }
    this.wholePatches = fits ? patches : undefined;
  }

  /** One pass over every block of an array, used or not. */
  async *blocks(array: number): AsyncGenerator<BlockBatch, void, undefined> {
    const { blocks, blockBytes } = arraysOf(this.entry)[array];
    const reader = this.source(array);
    const perBatch = blocksPerBatch(blocks, blockBytes);
    const buffer = new Uint8Array(perBatch * blockBytes);
    let patch = this.wholePatches?.[array];
    for (let first = 0; first < blocks; first += perBatch) {
      if (!patch || first >= patch.endBlock) patch = await this.patchFrom(array, first, perBatch);
      const count = Math.min(perBatch, blocks - first);
      const bytes = buffer.subarray(0, count * blockBytes);
      await reader.read(bytes);
      patch.apply(first, count, bytes, blockBytes);
      for (let index = 0; array === ENTRIES && index < count; index++) {
        if (this.deleted.has(first + index)) bytes[index * blockBytes + this.stateOffset] = EntryState.deleted;
      }
      yield { first, count, bytes };
    }
  }

  /** An array's bytes as the snapshot has them, with no regard to the log. */
  source(array: number): SealedReader {
    return this.readerFrom(arrayOffset(this.entry, array));
  }

  async close(): Promise<void> {
    const { opened } = this;
    this.opened = undefined;
    await bestEffort(opened?.snapshot.file.close());
    await bestEffort(opened?.log.file.close());
  }

  private get files(): NonNullable<Contents['opened']> {
    assert(this.opened, 'contents are read while they are open');
    return this.opened;
  }

  private readerFrom(startBytes: number): SealedReader {
    return new SealedReader(this.files.snapshot, snapshotPlainBytes(this.entry), startBytes);
  }

  private commits(): AsyncGenerator<Changes, void> {
    const { site, entry, head } = this;
    return commitsBetween({ site, entry, log: this.files.log }, emptyHead(entry.snapshots[0]), head);
  }

  private noteDeletions({ deletedSlots, deletedBitmap, groups }: Changes): void {
    const { deleted, stateOffset } = this;
    for (const slot of deletedSlots) if (slot !== NO_SLOT) deleted.add(slot);
    if (deletedBitmap.length > 0) deleted.unite(Bitset.fromBytes(deleted.size, deletedBitmap));
    for (const { array, offset, width, slots } of groups) {
      // A row that sets an entry's state uses its slot again.
      if (array !== ENTRIES || stateOffset < offset || stateOffset >= offset + width) continue;
      for (const slot of slots) if (slot !== NO_SLOT) deleted.delete(slot);
    }
  }

  /** The log's rows for as many whole batches as are sure to fit. */
  private async patchFrom(array: number, first: number, perBatch: number): Promise<Patch> {
    const { blocks, blockBytes } = arraysOf(this.entry)[array];
    const batches = Math.max(1, Math.floor(this.patchBytes / (perBatch * blockBytes)));
    const patch = new Patch(first, Math.min(blocks, first + batches * perBatch));
    for await (const { groups } of this.commits()) {
      for (const group of groups) if (group.array === array) patch.add(group);
    }
    return patch;
  }
}
