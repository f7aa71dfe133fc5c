// Keeps one collection of a replica up to date, for as long as its engine is in memory.

import { OnyxError } from '../../errors.js';
import { Repeater } from '../../locks.js';
import { bestEffort } from '../../promises.js';
import { locate, sameVersion } from '../../vault/replica/locate.js';
import { hasOutrunAnchor } from '../../vault/replica/log-ends.js';
import type { ManifestFollower } from '../../vault/replica/manifest-follower.js';
import { type OpenFile, openListedFile } from '../../vault/site.js';
import type { Current, Upstream } from '../engine/current.js';
import type { EngineParts } from '../engine/engine.js';
import { canCheckpoint } from '../planning/write-route.js';
import { storedLayout } from '../schema/description.js';
import type { Serving } from '../serving/serving.js';
import type { Version } from '../stored/version.js';
import { Advance } from './advance.js';

/** What the followers of one database share. */
export interface Following {
  manifest: ManifestFollower;
  parts: EngineParts;
  /** An object that stands for this process's time as the writer, during that time. */
  term(): object | undefined;
  /** Whether the writes of a term that has ended are still under way. Nothing else may change a collection until then. */
  isSteppingDown(): boolean;
  checkWritable(): void;
  onChange(name: string, change: 'records' | 'settings'): void;
  onEnd(follower: CollectionFollower): void;
}

export class CollectionFollower implements Upstream {
  /** Whether a call has used the collection. Until then there is nothing to follow. */
  isInUse = false;
  private readonly stop = new AbortController();
  private readonly steps = new Repeater(() => this.step());
  private readonly advance: Advance;
  private held: { name: string; log: OpenFile } | undefined;
  /** The term in which it has become level with the end of the log. From then on this process's own writes move it. */
  private levelIn: object | undefined;

  constructor(
    private readonly current: Current,
    private readonly following: Following,
  ) {
    this.advance = new Advance(current, following.parts, this.stop.signal);
  }

  get id(): string {
    return this.current.id;
  }

  /** Afterwards readers see every write that was acknowledged before this call. */
  async catchUp(): Promise<void> {
    if (!this.isLevel) await this.steps.run();
  }

  async newest(): Promise<Version> {
    const { manifest, parts } = this.following;
    const located = this.following.term() ? undefined : await locate(manifest, this.id);
    // The entry of a collection that has been dropped is refused here.
    const { head, entry } = located ?? { head: (await this.ownLog()).head, entry: parts.vault.entry(this.id) };
    // What lies past the anchor does not count, so a failure to read it is no failure of this call.
    if (located && (await hasOutrunAnchor(manifest, located).catch(() => false))) manifest.reportOtherAnchor();
    this.isInUse = true;
    this.following.onChange(entry.name, 'settings');
    return { entry, layout: storedLayout(entry), head };
  }

  /** A replica cannot make a seal stale, so it never takes one up. */
  async load(version: Version): Promise<Serving> {
    const { loader, report } = this.following.parts;
    await this.hold(version);
    return loader.load(version, report);
  }

  async retrying<Result>(task: () => Promise<Result>): Promise<Result> {
    for (;;) {
      const before = await this.snapshotName();
      try {
        return await task();
      } catch (error) {
        if (!(error instanceof OnyxError) || this.isLevel) throw error;
        const failed = before ?? (await this.snapshotName());
        if (failed) await this.catchUp().catch(() => undefined);
        if ((await this.snapshotName()) === failed) throw error;
      }
    }
  }

  async beforeWrite(): Promise<void> {
    this.following.checkWritable();
    await this.catchUp();
    this.following.checkWritable();
  }

  async close(): Promise<void> {
    this.stop.abort(new OnyxError('CLOSED', 'The collection has left memory.'));
    this.following.onEnd(this);
    await this.steps.whenIdle();
    await this.forget();
  }

  private get isLevel(): boolean {
    return this.levelIn !== undefined && this.levelIn === this.following.term();
  }

  private snapshotName(): Promise<string | undefined> {
    return this.current.peek(async ({ version }) => version?.entry.snapshots[0].file);
  }

  private ownLog(): Promise<{ head: Version['head'] }> {
    const { vault } = this.following.parts;
    vault.entry(this.id);
    return vault.log(this.id);
  }

  private async step(): Promise<void> {
    if (this.stop.signal.aborted || this.isLevel) return;
    if (this.following.isSteppingDown()) throw new OnyxError('LOCKED', 'This server is handing over. Try again.');
    const term = this.following.term();
    try {
      const version = await this.follow();
      if (term && version) await this.takeOverLog(version);
      this.levelIn = term;
    } catch (error) {
      if (!this.stop.signal.aborted) throw error;
    }
  }

  /** The last writer may have left a whole frame that the anchor has not heard of. Opening the log makes it count. */
  private async takeOverLog({ entry, head }: Version): Promise<void> {
    this.following.parts.vault.noteHead(entry, head);
    if ((await this.ownLog()).head.hash !== head.hash) await this.follow();
    await this.letGo();
  }

  /** Returns the version that it has reached, unless the collection is unused or has been dropped. */
  private async follow(): Promise<Version | undefined> {
    const { current, following } = this;
    for (;;) {
      const from = await current.peek(async ({ version }) => version);
      if (!from) return undefined;
      const held = this.held?.name === from.entry.logs[0].file ? this.held.log : undefined;
      const located = await locate(following.manifest, this.id, { ...from, held });
      if (!located) return void (await this.forget());
      const isSame = sameVersion(located.entry, from.entry);
      if (isSame && located.head.hash === from.head.hash) return from;
      try {
        await this.advance.to(from, located);
        return await this.holdCurrent();
      } catch (error) {
        // The writer may have replaced the files meanwhile, and then the newer ones will do.
        await following.manifest.follow();
        if (sameVersion(located.entry, following.parts.vault.roster.entry(this.id))) throw error;
        this.stop.signal.throwIfAborted();
      } finally {
        following.onChange(from.entry.name, isSame ? 'records' : 'settings');
      }
    }
  }

  private holdCurrent(): Promise<Version | undefined> {
    return this.current.peek(async ({ version, serving }) => {
      if (version && serving) await this.hold(version);
      return version;
    });
  }

  /** In a directory a checkpoint removes the old log at once, perhaps before its last frames have been read here. */
  private async hold({ entry, layout }: Version): Promise<void> {
    const { site } = this.following.parts.vault;
    const name = entry.logs[0].file;
    if (this.held?.name === name) return;
    await this.letGo();
    if (!site.storage.local || !canCheckpoint(layout) || this.following.term()) return;
    const log = await openListedFile(site, name).catch(() => undefined);
    this.held = log && { name, log };
  }

  private async letGo(): Promise<void> {
    const { held } = this;
    this.held = undefined;
    await bestEffort(held?.log.file.close());
  }

  private async forget(): Promise<void> {
    let old: Version | undefined;
    await this.current.publish((visible) => {
      old = visible.version;
      visible.version = undefined;
      visible.serving = undefined;
    });
    this.isInUse = false;
    await this.letGo();
    if (old?.layout.index.usesTrees) await this.following.parts.cache.discard(old);
  }
}
