import type { Secret } from '../crypto/keys.js';
import { assert, hasCode, OnyxError } from '../errors.js';
import { Mutex } from '../locks.js';
import type { AnchorMark } from './anchor.js';
import type { Custody } from './custody.js';
import { KeptFiles } from './kept-files.js';
import { emptyHead } from './log/frame.js';
import { Log } from './log/log.js';
import { type FoundManifest, findManifest } from './manifest/find-manifest.js';
import { FORMAT_VERSION, type LogHead, type Manifest, type ManifestEntry } from './manifest/manifest.js';
import { manifestHash, sealManifest } from './manifest/manifest-file.js';
import { listedIn, type NextRoster, type Roster } from './manifest/roster.js';
import { removeSheet, verifySheet } from './manifest/sheet.js';
import type { Site } from './site.js';
import { removeFiles } from './snapshot.js';

/** Verifying each of many collections in turn need not read all the sheets each time. */
const SHEETS_VERIFIED_FOR_MS = 60_000;

/** One switch of the manifest. */
export interface Switch {
  /** Collections to add or replace. While one gets a new snapshot, the caller keeps commits off its log. */
  put?: ManifestEntry[];
  drop?: string;
  /** Collections whose entries are to say where their logs end now. */
  record?: string[];
  masterKey?: Uint8Array;
  number?: number;
  /** Whether to mark the vault with this release's format, as any `put` does. */
  upgrade?: boolean;
}

/** The vault as an open has found it. */
export interface VaultState extends Pick<Manifest, 'version' | 'commit'> {
  key: Uint8Array;
  mark: AnchorMark;
  roster: Roster;
  mostInManifest: number;
}

/** A database's truth: the roster, and the log of each collection that is in use. */
export class Vault {
  roster: Roster;
  private mark: AnchorMark;
  private readonly mostInManifest: number;
  private readonly switches = new Mutex();
  private readonly logs = new Map<string, Log>();
  /** Where the logs that are no longer in use have ended, if the roster does not say so yet. */
  private readonly restingHeads = new Map<string, LogHead>();
  private readonly files: KeptFiles;
  private master: Secret;
  private version: number;
  private commitNumber: number;
  private sheetsVerifiedAt = Number.NEGATIVE_INFINITY;

  constructor(
    readonly site: Site,
    private custody: Custody,
    state: VaultState,
  ) {
    this.roster = state.roster;
    this.mark = state.mark;
    this.mostInManifest = state.mostInManifest;
    this.files = new KeptFiles(site);
    this.master = { key: state.key, databaseId: site.databaseId, collectionId: '' };
    this.version = state.version;
    this.commitNumber = state.commit;
  }

  /** Whether a failed commit has stopped all further ones. */
  get stopped(): boolean {
    return this.custody.brake.engaged;
  }

  /** Whether this is a replica's, which only `follow` changes. */
  get isFollowing(): boolean {
    return this.custody.brake.refusal !== undefined;
  }

  get masterSecret(): Secret {
    return this.master;
  }

  /** The format and the number of the newest manifest. */
  get lastSwitch(): Pick<Manifest, 'version' | 'commit'> {
    return { version: this.version, commit: this.commitNumber };
  }

  checkWritable(): void {
    this.custody.brake.check();
  }

  entries(): ManifestEntry[] {
    return this.roster.entries();
  }

  entry(id: string): ManifestEntry {
    const entry = this.roster.entry(id);
    if (entry) return entry;
    throw new OnyxError('NOT_FOUND', 'This collection has been dropped. Create it again to use its name.');
  }

  /** A collection's log, recovered on first use. */
  async log(id: string): Promise<Log> {
    return this.logs.get(id) ?? this.switches.run(() => this.openLog(id));
  }

  /** Lets go of a log that nothing is using. After a commit that ended in doubt it stays, since the disk may not be asked. */
  releaseLog(id: string): void {
    const log = this.logs.get(id);
    if (!log || this.stopped) return;
    if (this.hasGrown(id)) this.restingHeads.set(id, log.head);
    this.logs.delete(id);
  }

  /** Order: switch the manifest, advance the anchor, and only then delete. New files are durable by now. */
  commit(change: Switch): Promise<void> {
    return this.switches.run(async () => {
      this.checkWritable();
      const fresh = await this.numberSnapshots(change.put ?? []);
      const master = { ...this.master, key: change.masterKey ?? this.master.key };
      const commit = change.number ?? this.commitNumber + 1;
      const version = change.upgrade || change.put ? FORMAT_VERSION : this.version;
      const next = await this.nextRoster(change, fresh, master, version);
      const file = sealManifest({ version, commit, ...listedIn(next) }, master, this.site.random);
      const logs = await this.switchTo(file, commit, fresh).catch(async (error) => {
        if (next.written && !this.stopped) await removeSheet(this.site, next.written);
        throw error;
      });
      const outdated = [...next.changes].flatMap(([id, entry]) => {
        const old = this.roster.entry(id);
        return old && !sameSnapshot(old, entry) ? [old] : [];
      });
      for (const { id } of outdated) for (const table of [this.logs, this.restingHeads]) table.delete(id);
      for (const [index, { id }] of fresh.entries()) this.logs.set(id, logs[index]);
      const sheets = this.roster.adopt(next);
      this.master = master;
      this.version = version;
      this.commitNumber = commit;
      for (const entry of outdated) await this.files.retire(entry);
      for (const sheet of sheets) await removeSheet(this.site, sheet);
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

  /** Checks that both copies of the manifest on disk are still the current one, and that those of its sheets are whole. */
  verifyManifest(): Promise<void> {
    return this.switches.run(async () => {
      const { storage } = this.site;
      // A bucket has one manifest, which a replica has read, and its writer leaves replaced sheets for a while.
      if (this.isFollowing && !storage.local && !(await this.areSheetsWhole())) throw damagedManifest(storage.location);
      // After a commit that ended in doubt, or beside a writer, either state may rightly be there.
      if (this.stopped) return;
      const found = await findManifest(storage, this.master.key).catch((error) => {
        if (hasCode(error, 'IO') || !(error instanceof OnyxError)) throw error;
      });
      const commit = found && !found.stale && { commit: found.manifest.commit, hash: manifestHash(found.file) };
      if (commit && this.mark.standingOf(commit) === 'same' && (await this.areSheetsWhole())) return;
      throw damagedManifest(storage.location);
    });
  }

  /** Records where each log ends, so that later damage there cannot pass for a torn write. */
  async recordHeads(): Promise<void> {
    const record = [...this.logs.keys(), ...this.restingHeads.keys()].filter((id) => this.hasGrown(id));
    if (record.length === 0 || this.stopped) return;
    await this.commit({ record }).catch((error) => {
      // A writer that has been fenced leaves this to its successor.
      if (!hasCode(error, 'LOCKED')) throw error;
    });
  }

  /** Keeps the files of these collections as they are now, until the function that it returns is called. */
  keepFiles(entries: ManifestEntry[]): () => Promise<void> {
    return this.files.keep(entries);
  }

  /**
   * Gives `use` the whole database as of one moment, and keeps that moment's files until it is done. The manifest lists
   * every collection itself: see `manifestOfCopy`.
   */
  async atOneMoment(use: (manifest: Manifest, master: Secret) => Promise<void>): Promise<void> {
    const { manifest, master, release } = await this.switches.run(async () => {
      for (const { id } of this.entries()) await this.findHead(id);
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

  /** Recovers a log, and holds it against the anchor, without keeping it in memory. */
  checkLog(id: string): Promise<void> {
    return this.switches.run(() => this.findHead(id));
  }

  /** Makes this a replica's vault. A commit that has begun still runs to its end. */
  stopWriting(refusal: () => OnyxError): void {
    this.custody.brake.refusal = refusal;
  }

  follow({ manifest, master }: FoundManifest): Promise<void> {
    return this.switches.run(async () => {
      if (!this.isFollowing) return;
      await this.roster.follow(manifest, master);
      [this.version, this.commitNumber] = [manifest.version, manifest.commit];
    });
  }

  /** Makes this the writer's vault, with the state of one that has just been opened. `onSwitch` runs at that very moment. */
  takePlaceOf(opened: Vault, onSwitch: () => void): Promise<void> {
    return this.switches.run(async () => {
      for (const table of [this.logs, this.restingHeads]) table.clear();
      [this.roster, this.custody, this.mark] = [opened.roster, opened.custody, opened.mark];
      [this.master, this.version, this.commitNumber] = [opened.master, opened.version, opened.commitNumber];
      onSwitch();
    });
  }

  /** Lets the recovery of a log start from a head that the anchor has covered, so that it need not read what came before. */
  noteHead({ id, logs }: ManifestEntry, head: LogHead): void {
    const [known] = this.withHead(this.entry(id)).logs;
    if (!this.logs.has(id) && known.file === logs[0].file && head.bytes > known.head.bytes)
      this.restingHeads.set(id, head);
  }

  whenIdle(): Promise<void> {
    return this.switches.run(async () => undefined);
  }

  private async findHead(id: string): Promise<void> {
    if (this.logs.has(id) || this.restingHeads.has(id)) return;
    const entry = this.entry(id);
    const { head } = await Log.open(this.site, this.custody, entry);
    if (head.bytes > entry.logs[0].head.bytes) this.restingHeads.set(id, head);
  }

  private async openLog(id: string): Promise<Log> {
    // Recovery may cut the log and move the anchor.
    if (this.isFollowing) this.checkWritable();
    const log = this.logs.get(id) ?? (await Log.open(this.site, this.custody, this.withHead(this.entry(id))));
    this.logs.set(id, log);
    this.restingHeads.delete(id);
    return log;
  }

  private withHead(entry: ManifestEntry): ManifestEntry {
    const head = this.logs.get(entry.id)?.head ?? this.restingHeads.get(entry.id);
    return head ? { ...entry, logs: [{ ...entry.logs[0], head }] } : entry;
  }

  private hasGrown(id: string): boolean {
    const entry = this.entry(id);
    return this.withHead(entry).logs[0].head.bytes > entry.logs[0].head.bytes;
  }

  /** A new snapshot, with any frames that it brings, is the commit after the last one of the log that it replaces. */
  private async numberSnapshots(entries: ManifestEntry[]): Promise<ManifestEntry[]> {
    const fresh: ManifestEntry[] = [];
    for (const entry of entries) {
      const old = this.roster.entry(entry.id);
      if (sameSnapshot(entry, old)) continue;
      const snapshot = { ...entry.snapshots[0], commit: old ? (await this.openLog(entry.id)).head.commit + 1 : 1 };
      const [log] = entry.logs;
      assert(log.head.frames === 0 || log.head.commit === snapshot.commit, 'a switch is the next commit');
      fresh.push(
        log.head.frames > 0
          ? entry
          : { ...entry, snapshots: [snapshot], logs: [{ ...log, head: emptyHead(snapshot) }] },
      );
    }
    return fresh;
  }

  private async nextRoster(
    { put = [], record = [], drop, masterKey }: Switch,
    fresh: ManifestEntry[],
    master: Secret,
    version: number,
  ): Promise<NextRoster> {
    const { roster } = this;
    const changes = new Map(roster.recent().map(([id, entry]) => [id, entry && this.withHead(entry)]));
    for (const entry of [...record.map((id) => this.entry(id)), ...put]) changes.set(entry.id, this.withHead(entry));
    for (const entry of fresh) changes.set(entry.id, entry);
    if (drop) changes.set(drop, undefined);
    if (masterKey && roster.sheets.length > 0) return roster.moving(changes, master, true);
    const isDue = roster.isDamaged || changes.size > this.mostInManifest;
    if (!isDue || version < FORMAT_VERSION) return roster.withoutMoving(changes);
    return roster.moving(changes, master, roster.isDamaged).catch((error) => {
      // A drop must work on a full disk, and the manifest can hold a few more.
      if (put.length > 0 || !hasCode(error, 'IO')) throw error;
      return roster.withoutMoving(changes);
    });
  }

  /** Returns the logs of the new snapshots. */
  private async switchTo(file: Buffer, commit: number, fresh: ManifestEntry[]): Promise<Log[]> {
    for (const { id } of fresh) await this.logs.get(id)?.confirmHead();
    await this.site.storage.reserveManifest(file.length);
    const logs: Log[] = [];
    await this.custody.brake.guard(async () => {
      await this.site.storage.writeManifest(file);
      await this.mark.moveTo({ commit, hash: manifestHash(file) });
      for (const entry of fresh) logs.push(await Log.start(this.site, this.custody, entry, this.logs.get(entry.id)));
    });
    return logs;
  }

  private async areSheetsWhole(): Promise<boolean> {
    const { roster } = this;
    if (performance.now() - this.sheetsVerifiedAt < SHEETS_VERIFIED_FOR_MS) return !roster.isDamaged;
    for (const sheet of roster.sheets) {
      await verifySheet(this.site, this.master, sheet).catch((error) => {
        if (!hasCode(error, 'CORRUPT')) throw error;
        roster.isDamaged = true;
      });
    }
    this.sheetsVerifiedAt = performance.now();
    return !roster.isDamaged;
  }
}

function damagedManifest(location: string): OnyxError {
  const message = `A copy of the manifest in ${location} has been damaged or replaced. Any compaction writes both again.`;
  return new OnyxError('CORRUPT', message);
}

function sameSnapshot(entry: ManifestEntry, other: ManifestEntry | undefined): boolean {
  return entry.snapshots[0].file === other?.snapshots[0].file;
}
