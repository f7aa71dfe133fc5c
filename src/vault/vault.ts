import type { Secret } from '../crypto/keys.js';
import { assert, hasCode, OnyxError } from '../errors.js';
import { Mutex } from '../locks.js';
import type { AnchorMark } from './anchor.js';
import type { Custody } from './custody.js';
import { findManifest } from './find-manifest.js';
import { emptyHead } from './frame.js';
import { Log } from './log.js';
import { FORMAT_VERSION, type Manifest, type ManifestEntry } from './manifest.js';
import { manifestHash, sealManifest } from './manifest-file.js';
import type { Site } from './site.js';
import { removeFiles } from './snapshot.js';

/** One switch of the manifest. */
export interface Switch {
  /** Collections to add or replace. While one gets a new snapshot, the caller keeps commits off its log. */
  put?: ManifestEntry[];
  drop?: string;
  masterKey?: Uint8Array;
  number?: number;
  /** Whether to mark the vault with this release's format, as any `put` does. */
  upgrade?: boolean;
}

/** A database's truth: the manifest, and the log of each collection that is in use. */
export class Vault {
  readonly site: Site;
  private readonly custody: Custody;
  private readonly mark: AnchorMark;
  private readonly switches = new Mutex();
  private readonly logs = new Map<string, Log>();
  private master: Secret;
  private version: number;
  private commitNumber: number;
  private collections: Map<string, ManifestEntry>;
  /** Each is the snapshots that someone is still reading. */
  private readonly pins = new Set<Set<string>>();
  private outdated: ManifestEntry[] = [];

  constructor(site: Site, custody: Custody, mark: AnchorMark, key: Uint8Array, manifest: Manifest) {
    this.site = site;
    this.custody = custody;
    this.mark = mark;
    this.master = { key, databaseId: site.databaseId, collectionId: '' };
    this.version = manifest.version;
    this.commitNumber = manifest.commit;
    this.collections = new Map(manifest.collections.map((entry) => [entry.id, entry]));
  }

  /** Whether a failed commit has stopped all further ones. */
  get stopped(): boolean {
    return this.custody.brake.engaged;
  }

  checkWritable(): void {
    this.custody.brake.check();
  }

  entries(): ManifestEntry[] {
    return [...this.collections.values()];
  }

  entry(id: string): ManifestEntry {
    const entry = this.collections.get(id);
    if (entry) return entry;
    throw new OnyxError('NOT_FOUND', 'This collection has been dropped. Create it again to use its name.');
  }

  /** A collection's log, recovered on first use. */
  async log(id: string): Promise<Log> {
    return this.logs.get(id) ?? this.switches.run(() => this.openLog(id));
  }

  /** Order: switch the manifest, advance the anchor, and only then delete. New files are durable by now. */
  commit(change: Switch): Promise<void> {
    return this.switches.run(async () => {
      const { brake } = this.custody;
      brake.check();
      const fresh = await this.numberSnapshots(change.put ?? []);
      const collections = new Map(
        [...this.entries(), ...(change.put ?? [])].map((entry) => [entry.id, this.withHead(entry)]),
      );
      for (const entry of fresh) collections.set(entry.id, entry);
      if (change.drop) collections.delete(change.drop);
      const master = { ...this.master, key: change.masterKey ?? this.master.key };
      const commit = change.number ?? this.commitNumber + 1;
      const version = change.upgrade || change.put ? FORMAT_VERSION : this.version;
      const file = sealManifest({ version, commit, collections: [...collections.values()] }, master, this.site.random);
      for (const { id } of fresh) await this.logs.get(id)?.confirmHead();
      await this.site.store.reserveManifest(file.length);
      const logs: Log[] = [];
      await brake.guard(async () => {
        await this.site.store.writeManifest(file);
        await this.mark.moveTo({ commit, hash: manifestHash(file) });
        for (const entry of fresh) logs.push(await Log.start(this.site, this.custody, entry, this.logs.get(entry.id)));
      });
      this.outdated.push(...this.entries().filter((old) => !sameSnapshot(old, collections.get(old.id))));
      for (const [index, { id }] of fresh.entries()) this.logs.set(id, logs[index]);
      if (change.drop) this.logs.delete(change.drop);
      this.collections = collections;
      this.master = master;
      this.version = version;
      this.commitNumber = commit;
      await this.removeOutdated();
    });
  }

  /** Comes before any frame that changes records, so that an older release refuses the vault rather than misreads it. */
  async upgrade(): Promise<void> {
    if (this.version < FORMAT_VERSION) await this.commit({ upgrade: true });
  }

  /** Removes a snapshot that was not committed. If a commit ended in doubt, the disk's manifest may name it, and it stays. */
  async abandon(entry: ManifestEntry): Promise<void> {
    if (!this.stopped) await removeFiles(this.site, entry);
  }

  /** Checks that both copies of the manifest on disk are still the current one. */
  verifyManifest(): Promise<void> {
    return this.switches.run(async () => {
      // After a commit that ended in doubt, either state may rightly be there.
      if (this.stopped) return;
      const { store } = this.site;
      const found = await findManifest(store, this.master.key).catch((error) => {
        if (hasCode(error, 'IO') || !(error instanceof OnyxError)) throw error;
      });
      const commit = found && !found.stale && { commit: found.manifest.commit, hash: manifestHash(found.file) };
      if (commit && this.mark.standingOf(commit) === 'same') return;
      const message = `A copy of the manifest in ${store.location} has been damaged or replaced. Any compaction writes both again.`;
      throw new OnyxError('CORRUPT', message);
    });
  }

  /** Records where each log ends, so that later damage there cannot pass for a torn write. */
  async recordHeads(): Promise<void> {
    const grown = [...this.logs].some(([id, log]) => log.head.bytes > this.entry(id).logs[0].head.bytes);
    if (grown && !this.stopped) await this.commit({});
  }

  /** Keeps the files of these collections as they are now, until the function that it returns is called. */
  keepFiles(entries: ManifestEntry[]): () => Promise<void> {
    const pin = new Set(entries.map(({ snapshots }) => snapshots[0].file));
    this.pins.add(pin);
    return () => {
      this.pins.delete(pin);
      return this.removeOutdated();
    };
  }

  /** Gives `use` the whole database as of one moment, and keeps that moment's files until it is done. */
  async atOneMoment(use: (manifest: Manifest, master: Secret) => Promise<void>): Promise<void> {
    const { manifest, master, release } = await this.switches.run(async () => {
      for (const { id } of this.entries()) await this.openLog(id);
      const collections = this.entries().map((entry) => this.withHead(entry));
      const manifest = { version: this.version, commit: this.commitNumber, collections };
      return { manifest, master: this.master, release: this.keepFiles(collections) };
    });
    try {
      await use(manifest, master);
    } finally {
      await release();
    }
  }

  private async openLog(id: string): Promise<Log> {
    const log = this.logs.get(id) ?? (await Log.open(this.site, this.custody, this.entry(id)));
    this.logs.set(id, log);
    return log;
  }

  private withHead(entry: ManifestEntry): ManifestEntry {
    const head = this.logs.get(entry.id)?.head;
    return head ? { ...entry, logs: [{ ...entry.logs[0], head }] } : entry;
  }

  /** A new snapshot is the commit after the last one of the log that it replaces, unless it brings later frames. */
  private async numberSnapshots(entries: ManifestEntry[]): Promise<ManifestEntry[]> {
    const fresh: ManifestEntry[] = [];
    for (const entry of entries) {
      const old = this.collections.get(entry.id);
      if (sameSnapshot(entry, old)) continue;
      const snapshot = { ...entry.snapshots[0], commit: old ? (await this.openLog(entry.id)).head.commit + 1 : 1 };
      const [log] = entry.logs;
      assert(log.head.frames === 0 || log.head.commit >= snapshot.commit, 'commit numbers rise');
      fresh.push(
        log.head.frames > 0
          ? entry
          : { ...entry, snapshots: [snapshot], logs: [{ ...log, head: emptyHead(snapshot) }] },
      );
    }
    return fresh;
  }

  private async removeOutdated(): Promise<void> {
    const isKept = ({ snapshots }: ManifestEntry): boolean => [...this.pins].some((pin) => pin.has(snapshots[0].file));
    const unused = this.outdated.filter((entry) => !isKept(entry));
    this.outdated = this.outdated.filter(isKept);
    for (const entry of unused) await removeFiles(this.site, entry);
  }
}

function sameSnapshot(entry: ManifestEntry, other: ManifestEntry | undefined): boolean {
  return entry.snapshots[0].file === other?.snapshots[0].file;
}
