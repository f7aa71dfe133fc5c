// A rewrite makes the next snapshot of a collection. Compaction, growth, import, large batches, new settings and new keys
// are all this one procedure. Searches go on meanwhile, on the old trees. In order:
//
// 1. Survey (survey.ts): one pass over the old version makes a catalog, and checks the records against new settings.
// 2. Take in the new records, if there are any (incoming.ts, spool.ts).
// 3. Decide: which old records stay (commit/outcome.ts), the next layout (planning/next-layout.ts), and each new slot.
// 4. Build the index (feed-build.ts): one more pass shows it every vector.
// 5. Write the snapshot (write-entries.ts): a last pass merges old and new, one entry for every slot.
// 6. Load the new snapshot into fresh trees.
//
// The number and the pace of the passes follow from public counts alone. Nothing counts until the caller commits it.
import type { OnyxError } from '../../errors.js';
import { Semaphore } from '../../locks.js';
import type { Catalog } from '../../search/filter/catalog.js';
import { writeSnapshot } from '../../vault/snapshot.js';
import type { Vault } from '../../vault/vault.js';
import { type Report, stoppable } from '../api/progress.js';
import type { Settings } from '../api/types.js';
import { type Deletions, NO_DELETIONS, outcomeOf } from '../commit/outcome.js';
import type { Allowance } from '../planning/capacity.js';
import { checkWorkMemory, chooseLayout, leastWorkBytes } from '../planning/next-layout.js';
import { describe } from '../schema/description.js';
import type { Loader } from '../serving/loader.js';
import type { Serving } from '../serving/serving.js';
import { type Scanner, withScanner } from '../stored/scanner.js';
import { emptyCatalog, type Version } from '../stored/version.js';
import { feedBuild } from './feed-build.js';
import { type Incoming, incomingOf } from './incoming.js';
import { type Merge, mergeOf } from './merge.js';
import { survey } from './survey.js';
import { writeEntries, writePreamble } from './write-entries.js';

/** What changes with the new snapshot. With nothing set, it is a plain compaction. */
export interface Rewrite {
  settings?: Settings;
  /** A new collection key, in hexadecimal. */
  key?: string;
  deletions?: Deletions;
  incoming?: (catalog: Catalog, nextId: number) => Promise<Incoming>;
  report?: Report;
  signal?: AbortSignal;
}

/** A new snapshot, durable but not yet committed. */
export interface Rewritten {
  version: Version;
  serving: Serving | undefined;
  deleted: number;
  inserted: number;
  refusal: OnyxError | undefined;
}

/** One serves all the collections of a database. The caller is the collection's only writer. */
export class Rewriter {
  /** So that a burst over a thousand collections cannot use up files or memory. No turn is held while a source is awaited. */
  private readonly turns = new Semaphore(32);
  /** A build takes all the cores and may take all of `workMemory`. */
  private readonly builds = new Semaphore(1);

  constructor(
    private readonly vault: Vault,
    private readonly loader: Loader,
    private readonly allowance: Allowance,
    private readonly report: Report,
  ) {}

  async rewrite(current: Version, request: Rewrite, withTrees: boolean): Promise<Rewritten> {
    const next = await this.writeNext(current, request);
    try {
      if (withTrees && next.version.layout.index.usesTrees) {
        next.serving = await this.loader.load(next.version, this.reporter(request));
      }
      request.signal?.throwIfAborted();
      return next;
    } catch (error) {
      await this.abandon(next);
      throw error;
    }
  }

  /** Undoes a rewrite that was not committed. */
  async abandon({ version, serving }: Rewritten): Promise<void> {
    await serving?.close();
    await this.loader.cache.discard(version);
    await this.vault.abandon(version.entry);
  }

  private reporter({ report = this.report, signal }: Rewrite): Report {
    return stoppable(report, signal);
  }

  private inTurn<Result>(
    version: Version,
    { signal }: Rewrite,
    use: (old: Scanner) => Promise<Result>,
  ): Promise<Result> {
    return this.turns.run(() => withScanner(this.loader.scan(version), use), signal);
  }

  private async writeNext(current: Version, request: Rewrite): Promise<Rewritten> {
    const { parameters, workBytes } = this.allowance;
    const settings = request.settings ?? current.layout.settings;
    const catalog = emptyCatalog(this.vault.site, current);
    const nextId = await this.inTurn(current, request, async (old) => {
      await survey(old, catalog, request.settings);
      return old.nextId;
    });
    const incoming = (await request.incoming?.(catalog, nextId)) ?? incomingOf([], current.layout, catalog.hash);
    try {
      const outcome = await outcomeOf(catalog, settings, request.deletions ?? NO_DELETIONS, incoming.idHashes);
      const { liveCount, deleted, refusal } = outcome;
      const inserted = current.head.inserted + incoming.count;
      const layout = chooseLayout({ settings, liveCount, inserted, previous: current.layout }, parameters);
      checkWorkMemory(layout, workBytes);
      const write = (): Promise<Version> =>
        this.inTurn(current, request, (old) =>
          this.writeMerge(request, mergeOf(old, catalog, incoming, outcome, layout)),
        );
      const version = await (layout.index.usesTrees ? this.builds.run(write, request.signal) : write());
      return { version, serving: undefined, deleted, inserted: incoming.count, refusal };
    } finally {
      await incoming.close();
    }
  }

  private async writeMerge(request: Rewrite, merge: Merge): Promise<Version> {
    const { old, layout } = merge;
    const { entry } = old.version;
    const { workBytes } = this.allowance;
    const { report = this.report, signal, key } = request;
    // A centre can be all but a copy of a deleted vector, so erasure by a new key takes a new model too.
    const keepsModel =
      key === undefined && layout.trainedAt === old.layout.trainedAt && layout.index.sharesModelWith(old.layout.index);
    const model = keepsModel ? old.model : undefined;
    const build = layout.index.startBuild({ workBytes, previous: old.layout.index, model, onProgress: report, signal });
    try {
      await feedBuild(build, merge);
      const windowBytes = Math.max((workBytes - leastWorkBytes(layout)) / 2, workBytes / 8);
      const draft = { id: entry.id, name: entry.name, key: key ?? entry.key, ...describe(layout) };
      const written = await writeSnapshot(this.vault.site, draft, async (sink) => {
        await writePreamble(sink, layout, merge.nextId, build.model);
        await writeEntries(sink, merge, build, windowBytes, this.reporter(request));
      });
      return { entry: written, layout, head: written.logs[0].head };
    } finally {
      await build.close();
    }
  }
}
