// Brings what readers see of one collection to a later commit, by the cheapest of four ways:
//
// - The frames in between, one by one.
// - Across a checkpoint: the end of the old log, and then the new one. The trees stay. If the checkpoint has trained the
//   index afresh, one pass over the vault brings the new hints.
// - New filter fields: one pass over the vault. The trees stay.
// - Anything else is a load, while searches go on in the old trees.
//
// Which way it takes follows from the manifest and from the sizes of frames, all of which the host has seen written.

import { Breather } from '../../breather.js';
import { OnyxError } from '../../errors.js';
import { Catalog } from '../../search/filter/catalog.js';
import type { Index } from '../../search/index-kind.js';
import type { Changes } from '../../vault/log/changes.js';
import { type Located, sameVersion } from '../../vault/replica/locate.js';
import type { Stretch } from '../../vault/replica/stretch.js';
import { indexWords } from '../engine/commit-frame.js';
import type { Current, Visible } from '../engine/current.js';
import type { EngineParts } from '../engine/engine.js';
import { survey } from '../rewrite/survey.js';
import { storedLayout } from '../schema/description.js';
import type { Layout } from '../schema/layout.js';
import { fieldsOf } from '../schema/settings.js';
import { stemOf } from '../serving/cache-directory.js';
import type { Serving } from '../serving/serving.js';
import { type Scanner, withScanner } from '../stored/scanner.js';
import { emptyCatalog, type Version } from '../stored/version.js';
import { overwrites, writeBlocks } from './replay.js';

function sameFields(left: Layout, right: Layout): boolean {
  return JSON.stringify(fieldsOf(left.settings)) === JSON.stringify(fieldsOf(right.settings));
}

function sameModel(left: Layout, right: Layout): boolean {
  const textOf = ({ trainedAt, index }: Layout): string => JSON.stringify([trainedAt, index.description]);
  return textOf(left) === textOf(right);
}

async function indexIn(scanner: Scanner): Promise<Index> {
  const { index: plan, part } = scanner.layout;
  const index = plan.open();
  index.model.set(scanner.model);
  const breather = new Breather();
  for await (const entries of scanner.entries()) {
    for (const row of entries.liveRows())
      index.put(entries.slots[row], entries.rows, row * entries.width + part.offset);
    await breather.breathe();
  }
  await index.prepare();
  return index;
}

function show(visible: Visible, version: Version): void {
  const { serving } = visible;
  visible.version = version;
  if (serving && serving.layout !== version.layout) visible.serving = serving.withLayout(version.layout);
}

/** Only one at a time may work on a collection, and no writer beside it. */
export class Advance {
  constructor(
    private readonly current: Current,
    private readonly parts: EngineParts,
    private readonly signal: AbortSignal,
  ) {}

  async to(from: Version, { entry, head, route }: Located): Promise<void> {
    const target = { entry, head, layout: sameVersion(entry, from.entry) ? from.layout : storedLayout(entry) };
    if (await this.skipTo(target)) return;
    const keepsFields = sameFields(from.layout, target.layout);
    if (!route || (route.beforeCheckpoint && !keepsFields)) return this.load(from, target);
    if (!keepsFields) return this.changeFields(target, route.frames);
    if (route.beforeCheckpoint) {
      await route.beforeCheckpoint.replay((changes, reached) => this.apply(changes, { ...from, head: reached }));
      await this.cross(from.layout, { ...target, head: route.frames.start });
    }
    await route.frames.replay((changes, reached) => this.apply(changes, { ...target, head: reached }));
    await this.current.publish((visible) => show(visible, target));
  }

  private readonly rest = (): void => this.signal.throwIfAborted();

  /** A collection that is not loaded has nothing to bring along. */
  private async skipTo(target: Version): Promise<boolean> {
    if (await this.current.isServing()) return false;
    let isSkipped = false;
    await this.current.publish((visible) => {
      isSkipped = !visible.serving;
      if (isSkipped) visible.version = target;
    });
    return isSkipped;
  }

  /** As on the writer, blocks that no search can reach yet are written while searches go on. */
  private async apply(changes: Changes, reached: Version): Promise<void> {
    this.rest();
    const isEmpty = changes.groups.length === 0;
    const staged = await this.current.peek(async ({ serving }) => {
      if (!serving || isEmpty || overwrites(serving, changes)) return undefined;
      return { serving, outcome: (await Promise.allSettled([writeBlocks(serving, changes)]))[0] };
    });
    const changed = await this.change(reached, async (serving) => {
      if (isEmpty) return;
      if (staged?.serving !== serving) await writeBlocks(serving, changes);
      else if (staged.outcome.status === 'rejected') throw staged.outcome.reason;
      await serving.resident.apply(changes);
    });
    if (changed) await indexWords(changed);
  }

  /** Changes what is loaded, with no reader at work. If that fails half way, the next reader loads the collection afresh. */
  private async change(
    reached: Version,
    task: (serving: Serving) => Promise<void> | void,
  ): Promise<Serving | undefined> {
    let changed: Serving | undefined;
    await this.current.publish(async (visible) => {
      const { serving } = visible;
      try {
        if (serving) await task(serving);
      } catch (error) {
        visible.serving = undefined;
        if (!(error instanceof OnyxError && serving?.poisoned)) throw error;
        this.parts.activation.reportDiscarded(reached, `could not take a write (${error.code})`);
      } finally {
        show(visible, reached);
        changed = visible.serving;
      }
    });
    return changed;
  }

  private async cross(old: Layout, start: Version): Promise<void> {
    const scanning = (): Promise<Scanner> => this.parts.loader.scan(start, this.rest);
    const index = sameModel(old, start.layout) ? undefined : await withScanner(scanning(), indexIn);
    await this.change(start, ({ resident }) => {
      if (index) resident.index = index;
    });
  }

  /** The frames in between may hold values that only the old fields take, or only the new, so they meet neither. */
  private async changeFields(target: Version, frames: Stretch): Promise<void> {
    const catalog = emptyCatalog(this.parts.vault.site, target);
    await withScanner(this.parts.loader.scan(target, this.rest), (scanner) => survey(scanner, catalog, undefined));
    const changed = await this.change(target, async (serving) => {
      serving.catalog.adoptFields(new Catalog(0, { filterFields: {}, maxTags: 0 }, catalog.hash));
      await frames.replay(async (changes) => {
        if (changes.groups.length === 0) return;
        await writeBlocks(serving, changes);
        await serving.resident.apply(changes);
        await serving.resident.terms.catchUp();
      });
      serving.catalog.adoptFields(catalog);
    });
    if (changed) await indexWords(changed);
  }

  /** The new trees may have the names of the old, whose files then live on unnamed until they are closed. */
  private async load(from: Version, target: Version): Promise<void> {
    const { loader, cache, report } = this.parts;
    await this.current.switching(async () => {
      const serving = await loader.load(target, report, this.rest);
      await this.current.publish((visible) => {
        visible.version = target;
        visible.serving = serving;
      });
    });
    if (stemOf(from) !== stemOf(target)) await cache.discard(from);
  }
}
