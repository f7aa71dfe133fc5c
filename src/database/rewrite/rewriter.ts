// A rewrite makes the next snapshot of a collection from the records themselves. Growth, compaction, import, large
// batches, new settings and new keys are all this one procedure. Searches go on meanwhile, on the old trees. In order:
//
// 1. Survey (survey.ts): one pass over the old version makes a catalog, and checks the records against new settings.
// 2. Take in the new records, if there are any (incoming.ts, spool.ts).
// 3. Decide: which old records stay (commit/outcome.ts), their pages (planning/packing.ts), the next layout
//    (planning/next-layout.ts), and each one's slot (merge.ts).
// 4. Build the index (feed-build.ts): one more pass shows it every vector.
// 5. Write the snapshot (write-entries.ts, write-pages.ts).
// 6. Load the new snapshot into fresh trees.
//
// Upkeep that needs no new trees takes the shorter way of checkpoint.ts. The number and the pace of the passes follow
// from public counts alone. Nothing counts until the caller commits it.

import { KeyedHash } from '../../crypto/keyed-hash.js';
import { KEY_BYTES } from '../../crypto/keys.js';
import { releaseFreedMemory } from '../../disk/memory.js';
import { Semaphore } from '../../locks.js';
import { Catalog } from '../../search/filter/catalog.js';
import type { ManifestEntry } from '../../vault/manifest/manifest.js';
import { hashKeyOf, type Site } from '../../vault/site.js';
import type { Vault } from '../../vault/vault.js';
import { stoppable } from '../api/progress.js';
import type { BackgroundTask } from '../api/types.js';
import { type Deletions, NO_DELETIONS, type Outcome, outcomeOf } from '../commit/outcome.js';
import type { Resources } from '../planning/capacity.js';
import { chooseLayout, leastWorkBytes, retrainedInPlace, type Sizing } from '../planning/next-layout.js';
import { pack } from '../planning/packing.js';
import { canCheckpoint, isQuick } from '../planning/write-route.js';
import type { Settings } from '../schema/settings.js';
import type { Loader } from '../serving/loader.js';
import { type Scanner, withScanner } from '../stored/scanner.js';
import { emptyCatalog, type Version } from '../stored/version.js';
import { checkpoint, foldedLayout, trainingCheckpoint } from './checkpoint.js';
import { feedBuild } from './feed-build.js';
import { type Incoming, incomingOf } from './incoming.js';
import { type Merge, mergeOf, sizesToPack, survivorsOf } from './merge.js';
import { type NextVersion, type Rewritten, type Supervision, writeVersion } from './next-version.js';
import { startBuild } from './paced-build.js';
import { Redrafter } from './redraft.js';
import { survey } from './survey.js';
import { writeEntries, writePreamble } from './write-entries.js';
import { writePages } from './write-pages.js';

/** What changes with the new snapshot. */
export interface Rewrite {
  sizing: Sizing;
  settings?: Settings;
  /** Whether to draw a new collection key, and a new key for hashing ids too. The index is then trained afresh. */
  newKeys?: 'collection' | 'all';
  deletions?: Deletions;
  incoming?: (catalog: Catalog, nextId: number) => Promise<Incoming>;
}

/** What to load: nothing; trees, if the layout has any; or even a small collection, so that it can follow later writes. */
export type Loading = 'nothing' | 'trees' | 'always';

function withNewKeys(site: Site, entry: ManifestEntry, which: Rewrite['newKeys']): ManifestEntry {
  const hashKey = which === 'all' ? undefined : hashKeyOf(site, entry).toString('hex');
  return { ...entry, hashKey, key: site.random.bytes(KEY_BYTES).toString('hex') };
}

/** One serves all the collections of a database. Each collection has one rewrite at a time. */
export class Rewriter {
  /** So that a burst over a thousand collections cannot use up files or memory. No turn is held while a source is awaited. */
  private readonly turns = new Semaphore(32);
  /** A build takes all the cores and may take all of `workMemory`. A large checkpoint holds a log in a quarter of it. */
  private readonly builds = new Semaphore(1);
  private readonly checkpoints = new Semaphore(1);

  constructor(
    private readonly vault: Vault,
    private readonly loader: Loader,
    private readonly resources: Resources,
  ) {}

  async rewrite(current: Version, request: Rewrite, loading: Loading, supervision: Supervision): Promise<Rewritten> {
    const { report, signal, rest } = supervision;
    const { newSlots, ...next } = await this.writeNext(current, request, supervision).finally(releaseFreedMemory);
    const loads = loading === 'always' || (loading === 'trees' && next.version.layout.index.usesTrees);
    const rewritten: Rewritten = next;
    try {
      if (loads) rewritten.serving = await this.loader.load(next.version, stoppable(report, signal), rest);
      signal?.throwIfAborted();
    } catch (error) {
      await this.abandon(rewritten);
      throw error;
    }
    const redrafter =
      rewritten.serving && new Redrafter(current.layout, newSlots, rewritten.serving, this.resources.parameters);
    return { ...rewritten, follow: redrafter && ((changes) => redrafter.follow(changes)) };
  }

  /** Work that writes have made due, by the cheapest way that does it. */
  upkeep(current: Version, task: BackgroundTask, loading: Loading, supervision: Supervision): Promise<NextVersion> {
    const { vault, resources } = this;
    const watched = { ...supervision, report: stoppable(supervision.report, supervision.signal) };
    const scanning = (use: (old: Scanner) => Promise<NextVersion>): Promise<NextVersion> =>
      this.inTurn(() => this.loader.scan(current, supervision.rest), supervision, use).finally(releaseFreedMemory);
    if (canCheckpoint(current.layout) && task === 'checkpoint') {
      const fold = (): Promise<NextVersion> => scanning((old) => checkpoint(vault.site, old, watched));
      return isQuick(resources, current) ? fold() : this.checkpoints.run(fold, supervision.signal);
    }
    const mayTrainInPlace = canCheckpoint(current.layout) && task === 'training';
    const trained = mayTrainInPlace && retrainedInPlace(foldedLayout(current), resources.parameters);
    if (!trained) return this.rewrite(current, { sizing: 'grow' }, loading, supervision);
    const retrain = (old: Scanner): Promise<NextVersion> =>
      trainingCheckpoint(vault.site, old, trained, resources, watched);
    return this.builds.run(() => scanning(retrain), supervision.signal);
  }

  /** Undoes a rewrite that was not committed. */
  async abandon({ version, serving, takeOver }: NextVersion): Promise<void> {
    await serving?.close();
    if (!takeOver) await this.loader.cache.discard(version);
    await this.vault.abandon(version.entry);
  }

  private inTurn<Result>(
    open: () => Promise<Scanner>,
    { signal }: Supervision,
    use: (old: Scanner) => Promise<Result>,
  ): Promise<Result> {
    return this.turns.run(() => withScanner(open(), use), signal);
  }

  /** Filter columns are needed only to delete by a filter. */
  private catalogFor(current: Version, { deletions }: Rewrite): Catalog {
    const { site } = this.vault;
    if (deletions?.condition) return emptyCatalog(site, current);
    return new Catalog(
      current.layout.slots,
      { filterFields: {}, maxTags: 0 },
      new KeyedHash(hashKeyOf(site, current.entry)),
    );
  }

  private async writeNext(
    current: Version,
    request: Rewrite,
    supervision: Supervision,
  ): Promise<Rewritten & { newSlots: Uint32Array }> {
    const catalog = this.catalogFor(current, request);
    const { old, sizes } = await this.inTurn(
      () => this.loader.scan(current, supervision.rest),
      supervision,
      async (old) => ({ old, sizes: await survey(old, catalog, request.settings) }),
    );
    const incoming = await (request.incoming?.(catalog, old.tally.nextId) ??
      incomingOf({ records: [] }, current.layout, catalog.hash));
    try {
      const settings = request.settings ?? current.layout.settings;
      const outcome = await outcomeOf(
        catalog,
        settings,
        request.deletions ?? NO_DELETIONS,
        incoming.idHashes,
        incoming.wanted,
      );
      const merge = await this.decide({ old, sizes, catalog, incoming, outcome }, settings, request.sizing);
      const write = (): Promise<Version> =>
        this.inTurn(
          () => old.reopen(),
          supervision,
          () => this.writeMerge(merge, request, supervision),
        );
      const version = await (merge.layout.index.usesTrees ? this.builds.run(write, supervision.signal) : write());
      return {
        version,
        deleted: outcome.deleted,
        inserted: incoming.count,
        refusal: outcome.refusal,
        newSlots: merge.fromOld.slots,
      };
    } finally {
      await incoming.close();
    }
  }

  private async decide(
    found: { old: Scanner; sizes: Uint32Array | undefined; catalog: Catalog; incoming: Incoming; outcome: Outcome },
    settings: Settings,
    sizing: Sizing,
  ): Promise<Merge> {
    const { old, catalog, incoming, outcome } = found;
    const { liveCount, stored, refusal } = outcome;
    const surviving = survivorsOf(catalog, outcome);
    const sizes = found.sizes && (await sizesToPack(found.sizes, surviving, incoming, stored));
    const packing = sizes && { ...(await pack(sizes, settings)), sizes };
    const counts = { liveCount, inserted: old.version.head.inserted + incoming.count, arriving: incoming.count };
    const need = { settings, packing, ...counts, previous: old.layout, sizing };
    const layout = chooseLayout(need, this.resources.parameters, this.resources.workBytes);
    const nextId = (refusal ? undefined : incoming.nextId) ?? old.tally.nextId;
    return mergeOf({ old, incoming, layout, nextId, surviving, stored, packed: packing });
  }

  private async writeMerge(merge: Merge, { newKeys }: Rewrite, { report, signal }: Supervision): Promise<Version> {
    const { old, layout, fromOld } = merge;
    const { entry } = old.version;
    const { workBytes } = this.resources;
    const previous = fromOld.inStep ? old.layout.index : undefined;
    // A centre can be all but a copy of a deleted vector, so erasure by a new key takes a new model too.
    const keepsModel =
      !newKeys && layout.trainedAt === old.layout.trainedAt && previous && layout.index.sharesModelWith(previous);
    const model = keepsModel ? old.model : undefined;
    const build = startBuild(layout, { workBytes, previous, model, onProgress: report, signal }, this.resources.clock);
    try {
      await feedBuild(build, merge);
      const windowBytes = Math.max((workBytes - leastWorkBytes(layout)) / 2, workBytes / 8);
      const owner = newKeys ? withNewKeys(this.vault.site, entry, newKeys) : entry;
      return await writeVersion(this.vault.site, owner, layout, stoppable(report, signal), async (sink) => {
        await writePreamble(sink, layout, merge.nextId, build.model);
        await writeEntries(sink, merge, build, windowBytes);
        if (layout.pages) await writePages(sink, merge, layout.pages, windowBytes);
      });
    } finally {
      await build.close();
    }
  }
}
