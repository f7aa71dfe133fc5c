// The right to change one collection. The engine makes one for each turn, so having it is the proof that no other write
// is under way. Every change takes the same three steps: it is worked out, committed to the vault, and made visible.
import { assert } from '../../errors.js';
import type { Catalog } from '../../search/filter/catalog.js';
import type { ManifestEntry } from '../../vault/manifest/manifest.js';
import type { Vault } from '../../vault/vault.js';
import type { BackgroundTask } from '../api/types.js';
import type { Draft } from '../commit/draft.js';
import type { Resources } from '../planning/capacity.js';
import { type RoomRule, rowsLeftIn } from '../planning/room.js';
import { canCheckpoint, dueTask, frameBytesOf, isQuick, logLimit, type WriteSize } from '../planning/write-route.js';
import type { NextVersion, Rewritten, Supervision } from '../rewrite/next-version.js';
import type { Loading, Rewrite } from '../rewrite/rewriter.js';
import { describe } from '../schema/description.js';
import type { Layout } from '../schema/layout.js';
import type { Settings } from '../schema/settings.js';
import type { Tally } from '../schema/tally.js';
import { type CacheDirectory, stemOf } from '../serving/cache-directory.js';
import type { Serving } from '../serving/serving.js';
import { emptyCatalog } from '../stored/version.js';
import type { Background } from './background.js';
import { type CommitParts, commitFrame } from './commit-frame.js';
import type { Current, Reader } from './current.js';
import type { Job, JobParts } from './job.js';

export interface WriterParts extends CommitParts, JobParts {
  cache: CacheDirectory;
  resources: Resources;
}

/** A checkpoint's entry says where the old log ends and the new one goes on, so that a replica can keep its trees too. */
async function entryOf(vault: Vault, { version: { entry }, takeOver }: NextVersion): Promise<ManifestEntry> {
  if (!takeOver) return entry;
  const [{ head: start }] = entry.logs;
  const { head: end } = await vault.log(entry.id);
  const log = vault.entry(entry.id).logs[0].file;
  return { ...entry, continues: { log, end, ...(start.frames > 0 && { start }) } };
}

export class Writer {
  readonly reader: Reader;
  private readonly chores: (() => Promise<void>)[] = [];
  private ended = false;

  constructor(
    private readonly collection: Current,
    private readonly background: Background,
    private readonly parts: WriterParts,
  ) {
    this.reader = collection;
  }

  /** Commits the new snapshots of several collections by one switch of the manifest, and serves them. */
  static async switchTo(vault: Vault, turns: [Writer, NextVersion][], masterKey?: Uint8Array): Promise<void> {
    const switchAll = async (): Promise<void> => {
      try {
        await vault.commit({ put: await Promise.all(turns.map(([, next]) => entryOf(vault, next))), masterKey });
      } catch (error) {
        for (const [writer, next] of turns) await writer.abandon(next);
        throw error;
      }
      for (const [writer, next] of turns) await writer.adopt(next);
    };
    // Readers go on with the old files until the new ones are visible, however long the anchor takes.
    for (const [writer] of turns) writer.chores.push(vault.keepFiles([vault.entry(writer.current.id)]));
    const lockFrom = (index: number): Promise<void> =>
      index === turns.length ? switchAll() : turns[index][0].current.switching(() => lockFrom(index + 1));
    await lockFrom(0);
  }

  /** The settings that a `configure` is bringing in, in the background. */
  get pendingSettings(): Settings | undefined {
    return this.background.job?.order.request?.settings;
  }

  /** The engine calls this when the turn is over. It removes the files that the turn has replaced. */
  async end(): Promise<void> {
    this.ended = true;
    for (const chore of this.chores) await chore();
  }

  /** Comes before a write. It slows writes that would outrun a job, and makes room in a log that has none. */
  async makeWay(size: WriteSize): Promise<void> {
    const { job, rowsLeft = Number.POSITIVE_INFINITY } = this.background;
    const logShare = async (): Promise<number> => {
      const version = await this.current.version();
      const [limit, bytes] = [logLimit(this.parts.resources, version), version.head.bytes];
      return bytes > 0 ? Math.min(limit, frameBytesOf(version.layout, size)) / Math.max(1, 2 * limit - bytes) : 0;
    };
    const share = Math.max(await logShare(), (size.upserts + size.updates) / Math.max(1, rowsLeft));
    if (job && share <= 1) return job.holdBack(share);
    if (job) await this.settle();
    if ((await logShare()) > 1) await this.upkeepNow('checkpoint');
  }

  /** Commits one frame of the log, unless the draft finds no room there. It then starts any upkeep that is due. */
  async commit(makeDraft: (serving: Serving, rule: RoomRule) => Promise<Draft | undefined>): Promise<boolean> {
    const { resources } = this.parts;
    const growsEarly = !isQuick(resources, await this.current.version());
    const rule = { parameters: resources.parameters, growsEarly, outgrown: this.background.rowsLeft !== undefined };
    const committed = await commitFrame(this.current, this.parts, (serving) => makeDraft(serving, rule));
    if (committed) await this.startUpkeep(committed.tally, committed.outgrown || rule.outgrown);
    return committed !== undefined;
  }

  /** Commits a new snapshot, while other writes wait. The caller has settled or stopped any job. */
  async rewrite(request: Rewrite, supervision?: Supervision): Promise<Rewritten> {
    const next = await this.prepareRewrite(request, 'trees', supervision);
    await Writer.switchTo(this.parts.vault, [[this, next]]);
    return next;
  }

  /** Writes a new snapshot, for `switchTo` or `abandon`. By default it gets trees only if the old one has them loaded. */
  async prepareRewrite(request: Rewrite, loading?: Loading, supervision?: Supervision): Promise<Rewritten> {
    const { vault, rewriter, report } = this.parts;
    assert(!this.background.job, 'a collection has one rewrite at a time');
    vault.checkWritable();
    const version = await this.current.version();
    const wanted = loading ?? ((await this.current.isServing()) ? 'trees' : 'nothing');
    return rewriter.rewrite(version, request, wanted, supervision ?? { report });
  }

  /** Starts a rewrite that lets other writes go on, unless it is quick. Await `ended` only after the turn. */
  async startRewrite(task: BackgroundTask, request: Rewrite): Promise<{ ended: Promise<void> }> {
    this.parts.vault.checkWritable();
    const from = await this.current.version();
    const isLarge = !isQuick(this.parts.resources, from);
    if (!isLarge) await this.rewrite(request);
    return {
      ended: isLarge
        ? this.background.start({ task, from, request, isInUse: this.collection.isInUse })
        : Promise.resolve(),
    };
  }

  /** Waits for the job, or for this job only, and commits it. Returns whether there was one. Its failure is not the caller's. */
  async settle(job: Job | undefined = this.background.job): Promise<boolean> {
    if (!job || job !== this.background.job) return false;
    await this.background.end(this.complete(job));
    return true;
  }

  /** Comes before a rewrite, which does all that upkeep would. A job that a caller asked for is waited for. */
  async stopJob(): Promise<void> {
    const { job } = this.background;
    if (job) await this.background.end(job.order.request ? this.complete(job) : job.cancel());
  }

  abandon(next: NextVersion): Promise<void> {
    return this.parts.rewriter.abandon(next);
  }

  /** Whether a first read would try to take up sealed trees. */
  async hasSeal(): Promise<boolean> {
    return this.parts.activation.trustsSeal(await this.current.version(), await this.parts.vault.log(this.current.id));
  }

  emptyCatalog(layout: Layout): Catalog {
    const { vault } = this.parts;
    return emptyCatalog(vault.site, { entry: vault.entry(this.current.id), layout });
  }

  /** Changes settings that neither the snapshot nor the trees depend on. New filter fields come with their catalog. */
  async describe(settings: Settings, fields?: { catalog: Catalog; plannedFieldBytes?: number }): Promise<void> {
    // A job would bring the old ones back.
    await this.settle();
    const { current } = this;
    const { vault } = this.parts;
    const { catalog, ...planned } = fields ?? {};
    const layout = { ...current.layout, settings, ...planned };
    await vault.commit({ put: [{ ...vault.entry(current.id), ...describe(layout) }] });
    await current.publish((visible) => {
      const { version, serving } = visible;
      current.layout = layout;
      if (catalog) serving?.catalog.adoptFields(catalog);
      visible.version = version && { ...version, entry: vault.entry(current.id), layout };
      visible.serving = serving?.withLayout(layout);
    });
  }

  /** With `masterKey`, the same commit changes to that. */
  async drop(masterKey?: Uint8Array): Promise<void> {
    await this.stopJob();
    const { current } = this;
    const { vault, cache } = this.parts;
    const dropped = { entry: vault.entry(current.id), layout: current.layout };
    this.chores.push(vault.keepFiles([dropped.entry]));
    await current.switching(async () => {
      await vault.commit({ drop: current.id, masterKey });
      await current.publish((visible) => {
        visible.version = undefined;
        visible.serving = undefined;
      });
    });
    this.chores.push(() => cache.discard(dropped));
  }

  private get current(): Current {
    assert(!this.ended, 'a writer is used only during its turn');
    return this.collection;
  }

  private async startUpkeep(tally: Tally, outgrown: boolean): Promise<void> {
    const { background } = this;
    const { resources } = this.parts;
    const from = await this.current.version();
    const task = dueTask(resources, from, tally, outgrown);
    background.rowsLeft = task === 'growth' ? rowsLeftIn(from.layout, tally) : undefined;
    const running = background.job?.order;
    // Growth cannot wait for a checkpoint, and makes a new snapshot in any case.
    const isSuperseded = task === 'growth' && running?.task !== task && !running?.request && canCheckpoint(from.layout);
    if (isSuperseded) await this.stopJob();
    if (!task || !background.mayStartUpkeep) return;
    if (isQuick(resources, from)) await this.upkeepNow(task).catch((error) => background.postpone(error));
    else void background.start({ task, from, isInUse: this.collection.isInUse });
  }

  /** Does upkeep in this turn, whether or not it is due. The caller has settled or stopped any job. */
  async upkeepNow(task: BackgroundTask): Promise<void> {
    const { vault, rewriter, report } = this.parts;
    vault.checkWritable();
    const next = await rewriter.upkeep(await this.current.version(), task, 'trees', { report });
    await Writer.switchTo(vault, [[this, next]]);
  }

  /** If the writes made meanwhile do not fit the new version, it is made again, and this time they wait. */
  private async complete(job: Job): Promise<void> {
    const { vault, rewriter, report } = this.parts;
    const { request = { sizing: 'grow' } } = job.order;
    const next =
      (await job.finish()) ?? (await rewriter.rewrite(await this.current.version(), request, 'trees', { report }));
    await Writer.switchTo(vault, [[this, next]]);
  }

  private async adopt({ version: { layout }, serving, takeOver }: NextVersion): Promise<void> {
    const { current } = this;
    const { vault, cache } = this.parts;
    const version = { entry: vault.entry(current.id), layout, head: (await vault.log(current.id)).head };
    await current.publish((visible) => {
      const old = visible.version;
      if (old && stemOf(old) !== stemOf(version)) this.chores.push(() => cache.discard(old));
      visible.version = version;
      visible.serving = takeOver ? visible.serving && takeOver(visible.serving) : serving;
    });
    if (!takeOver) this.background.rowsLeft = undefined;
  }
}
