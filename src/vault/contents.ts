// A collection as of one commit: its snapshot, corrected from its log. It is read only in whole sequential passes, which
// is what makes the vault oblivious.
//
// The log's rows are held in memory while the snapshot streams by. A log that is too long for that is read once for each
// range of blocks instead. The ranges follow from public sizes, never from where the rows fall.
import { deriveKey } from '../crypto/keys.js';
import { SealedReader, type StreamPlace, sealedBytes } from '../crypto/sealed-stream.js';
import { bestEffort } from '../disk/transfer.js';
import { OnyxError } from '../errors.js';
import { Bitset } from '../slots/bitset.js';
import { type Changes, decodeChanges, NO_SLOT } from './changes.js';
import { EntryState, rangeOf, rowBytes } from './columns.js';
import { emptyHead, type FrameSecret } from './frame.js';
import { LogReader } from './log-reader.js';
import type { LogHead, ManifestEntry } from './manifest.js';
import { Patch } from './patch.js';
import { frameSecretOf, type OpenFile, openListedFile, type Site, secretOf } from './site.js';
import { blocksPerBatch, snapshotPlainBytes } from './snapshot.js';
import type { StoredFile } from './store.js';

/** Consecutive blocks. The bytes are valid until the next batch is asked for. */
export interface BlockBatch {
  first: number;
  count: number;
  bytes: Uint8Array;
}

export interface ContentsOptions {
  /** The most memory that the log's rows may take. */
  patchBytes: number;
}

export class Contents {
  /** The preamble, as the snapshot has it. */
  readonly preamble: Buffer;
  private readonly deleted: Bitset;
  private readonly stateOffset: number;
  /** The whole log, if it fits. */
  private wholePatch: Patch | undefined;

  private constructor(
    private readonly entry: ManifestEntry,
    private readonly head: LogHead,
    private readonly snapshot: StreamPlace<StoredFile>,
    private readonly log: OpenFile & { secret: FrameSecret },
    private readonly patchBytes: number,
  ) {
    this.preamble = Buffer.alloc(rowBytes(entry.preamble));
    this.deleted = new Bitset(entry.slots);
    this.stateOffset = rangeOf(entry.columns, 'state').offset;
  }

  /** The open files keep the contents readable after a rewrite has replaced them. */
  static async open(site: Site, entry: ManifestEntry, head: LogHead, options: ContentsOptions): Promise<Contents> {
    const [{ file: name, salt, bytes }] = entry.snapshots;
    const snapshot = await openListedFile(site, name);
    let log: OpenFile | undefined;
    try {
      const size = await snapshot.file.size();
      if (size !== bytes || bytes !== sealedBytes(snapshotPlainBytes(entry))) {
        throw new OnyxError(
          'CORRUPT',
          `${snapshot.path} has ${size} bytes, not what the manifest says. Restore a backup.`,
        );
      }
      log = await openListedFile(site, entry.logs[0].file);
      const key = deriveKey(secretOf(site, entry), 'snapshot', Buffer.from(salt, 'hex'));
      const logPlace = { ...log, secret: frameSecretOf(site, entry) };
      const contents = new Contents(entry, head, { ...snapshot, key, offset: 0 }, logPlace, options.patchBytes);
      await contents.readerFrom(0).read(contents.preamble);
      await contents.readLog();
      return contents;
    } catch (error) {
      await bestEffort(snapshot.file.close());
      await bestEffort(log?.file.close());
      throw error;
    }
  }

  /** Reads and authenticates every byte of a collection's files, and reports them as it goes. */
  static async authenticate(site: Site, entry: ManifestEntry, onRead: (bytes: number) => void): Promise<void> {
    const { head } = entry.logs[0];
    const contents = await Contents.open(site, entry, head, { patchBytes: 0 });
    try {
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

  /** One pass over every slot's entry, used or not. */
  async *entries(): AsyncGenerator<BlockBatch, void, undefined> {
    const { slots, columns } = this.entry;
    const entryBytes = rowBytes(columns);
    const reader = this.readerFrom(this.preamble.length);
    const perBatch = blocksPerBatch(slots, entryBytes);
    const buffer = new Uint8Array(perBatch * entryBytes);
    let patch = this.wholePatch;
    for (let first = 0; first < slots; first += perBatch) {
      if (!patch || first >= patch.endBlock) patch = await this.patchFrom(first, perBatch, entryBytes);
      const count = Math.min(perBatch, slots - first);
      const bytes = buffer.subarray(0, count * entryBytes);
      await reader.read(bytes);
      patch.apply(first, count, bytes, entryBytes);
      for (let index = 0; index < count; index++) {
        if (this.deleted.has(first + index)) bytes[index * entryBytes + this.stateOffset] = EntryState.deleted;
      }
      yield { first, count, bytes };
    }
  }

  async close(): Promise<void> {
    await bestEffort(this.snapshot.file.close());
    await bestEffort(this.log.file.close());
  }

  private readerFrom(startBytes: number): SealedReader {
    return new SealedReader(this.snapshot, snapshotPlainBytes(this.entry), startBytes);
  }

  private async forEachFrame(visit: (changes: Changes) => void): Promise<void> {
    const { entry, head } = this;
    const reader = new LogReader(this.log, emptyHead(entry.snapshots[0]), head.bytes);
    for (let body = await reader.next(); body; body = await reader.next()) {
      visit(decodeChanges(body, entry.slots, rowBytes(entry.columns)));
    }
    if (reader.head.hash !== head.hash) throw reader.damaged();
  }

  private async readLog(): Promise<void> {
    const { slots } = this.entry;
    if (this.head.bytes <= this.patchBytes) this.wholePatch = new Patch(0, slots);
    await this.forEachFrame(({ deletedSlots, deletedBitmap, groups }) => {
      for (const slot of deletedSlots) if (slot !== NO_SLOT) this.deleted.add(slot);
      if (deletedBitmap.length > 0) this.deleted.unite(Bitset.fromBytes(slots, deletedBitmap));
      for (const group of groups) this.wholePatch?.add(group);
    });
  }

  /** The log's rows for as many whole batches as are sure to fit. */
  private async patchFrom(first: number, perBatch: number, blockBytes: number): Promise<Patch> {
    const batches = Math.max(1, Math.floor(this.patchBytes / (perBatch * blockBytes)));
    const patch = new Patch(first, Math.min(this.entry.slots, first + batches * perBatch));
    await this.forEachFrame(({ groups }) => {
      for (const group of groups) patch.add(group);
    });
    return patch;
  }
}
