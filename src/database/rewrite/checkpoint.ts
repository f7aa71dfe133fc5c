// A checkpoint folds the log into a new snapshot. Every block keeps its number, so the trees are not touched, and the
// frames that are committed meanwhile mean the same in the new log as in the old. It can also train the index afresh,
// which changes only the entries' hints, and those are in no tree.

import type { ByteSink } from '../../crypto/byte-stream.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Index, IndexBuild } from '../../search/index-kind.js';
import { Bitset } from '../../slots/bitset.js';
import { EntryState } from '../../vault/columns.js';
import type { Changes } from '../../vault/log/changes.js';
import type { Site } from '../../vault/site.js';
import type { Resources } from '../planning/capacity.js';
import { asEntries, deletedBy, type Entries } from '../schema/entries.js';
import { type Layout, layoutOf, PAGES } from '../schema/layout.js';
import type { Tally } from '../schema/tally.js';
import { stemOf } from '../serving/cache-directory.js';
import { indexCommitted } from '../serving/resident.js';
import type { Serving } from '../serving/serving.js';
import type { Scanner } from '../stored/scanner.js';
import type { Version } from '../stored/version.js';
import { type NextVersion, type Supervision, writeVersion } from './next-version.js';
import { startBuild } from './paced-build.js';
import { fillParts, writePreamble } from './write-entries.js';

/** The layout of a version's checkpoint. The tally, if it is known, brings its bounds and rungs up to date. */
export function foldedLayout(version: Version, tally?: Tally): Layout {
  const { layout, head } = version;
  const { usedSlots = layout.occupied, usedPages: used = 0, tailBytes = 0, longestTail = 0 } = tally ?? {};
  const pages = layout.pages && tally ? { ...layout.pages, used, tailBytes, longestTail } : layout.pages;
  return layoutOf({
    ...layout,
    written: layout.written + head.inserted,
    occupied: usedSlots,
    pages,
    trees: stemOf(version),
  });
}

function clearDeleted(entries: Entries): void {
  const { rows, width } = entries;
  for (let row = 0; row < entries.slots.length; row++) {
    if (entries.state(row) === EntryState.deleted) rows.fill(0, row * width, (row + 1) * width);
  }
}

async function copyArrays(sink: ByteSink, old: Scanner, change?: (entries: Entries) => Promise<void>): Promise<void> {
  for await (const entries of old.entries()) {
    clearDeleted(entries);
    await change?.(entries);
    await sink.write(entries.rows);
  }
  if (!old.layout.pages) return;
  await old.tails.write(sink, old.tally.tailBytes);
  for await (const { rows } of old.rows(PAGES)) await sink.write(rows);
}

export async function checkpoint(site: Site, old: Scanner, { report }: Supervision): Promise<NextVersion> {
  const layout = foldedLayout(old.version, old.tally);
  const version = await writeVersion(site, old.version.entry, layout, report, async (sink) => {
    await writePreamble(sink, layout, old.tally.nextId, old.model);
    await copyArrays(sink, old);
  });
  return {
    version,
    follow: async (changes) => changes,
    takeOver: (serving) => serving.withLayout(layout),
  };
}

async function train(build: IndexBuild, old: Scanner): Promise<void> {
  const { vector, part } = old.layout;
  for await (const entries of old.entries()) {
    for (const row of entries.liveRows())
      build.keep(entries.slots[row], entries.cell(row, vector), entries.cell(row, part));
  }
  await build.finish();
}

/** Gives a commit's new entries hints under the new model, and applies it to the new index. */
async function recode(layout: Layout, index: Index, live: Bitset, changes: Changes): Promise<Changes> {
  for (const slot of deletedBy(layout, changes)) {
    if (live.has(slot)) index.remove(slot);
    live.delete(slot);
  }
  const entries = asEntries(layout, changes.groups[0]);
  if (!entries || entries.slots.length === 0) return changes;
  const { parts } = await index.planInserts({}, entries.column(layout.vector), entries.slots, { live, leaving: [] });
  entries.fillColumn(layout.part, parts);
  indexCommitted(index, entries);
  for (const slot of entries.slots) if (slot !== NO_BLOCK) live.add(slot);
  return changes;
}

/** `trained` has the plan of the new index, which fills the same columns as the old. */
export async function trainingCheckpoint(
  site: Site,
  old: Scanner,
  trained: Layout,
  { workBytes, clock }: Resources,
  supervision: Supervision,
): Promise<NextVersion> {
  const { report, signal } = supervision;
  const layout = layoutOf({
    ...foldedLayout(old.version, old.tally),
    index: trained.index,
    trainedAt: trained.trainedAt,
  });
  const build = startBuild(layout, { workBytes: workBytes / 2, onProgress: report, signal }, clock);
  const [index, live] = [layout.index.open(), new Bitset(layout.slots)];
  const encode = async (entries: Entries): Promise<void> => {
    await fillParts(entries, build);
    for (const row of entries.liveRows()) {
      index.put(entries.slots[row], entries.rows, row * entries.width + layout.part.offset);
      live.add(entries.slots[row]);
    }
  };
  try {
    await train(build, old);
    index.model.set(build.model);
    const version = await writeVersion(site, old.version.entry, layout, report, async (sink) => {
      await writePreamble(sink, layout, old.tally.nextId, build.model);
      await copyArrays(sink, old, encode);
      await index.prepare();
    });
    const takeOver = (serving: Serving): Serving => {
      serving.resident.index = index;
      return serving.withLayout(layout);
    };
    return { version, follow: (changes) => recode(layout, index, live, changes), takeOver };
  } finally {
    await build.close();
  }
}
