import type { OnyxError } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Catalog } from '../../search/filter/catalog.js';
import { IndexBuilder } from '../../search/graph/build/builder.js';
import { writeSnapshot } from '../../vault/snapshot.js';
import { type Context, type Report, stoppable } from '../context.js';
import { checkWorkMemory, chooseLayout, leastWorkBytes, sameQuantizers } from '../design.js';
import { emptyCatalog, type Generation, type Preamble, Scanner } from '../generation.js';
import { describe } from '../layout.js';
import { load } from '../load.js';
import { type Deletions, NO_DELETIONS, type Outcome, outcomeOf } from '../outcome.js';
import { closeTrees, type Serving } from '../serving.js';
import type { Settings } from '../types.js';
import { type Incoming, incomingOf } from './incoming.js';
import { link } from './link.js';
import type { Merge } from './merge.js';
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
  generation: Generation;
  serving: Serving | undefined;
  deleted: number;
  inserted: number;
  refusal: OnyxError | undefined;
}

/** Stored records take the lowest slots that no surviving record holds. */
function assignSlots({ stored, surviving }: Outcome): Uint32Array {
  let slot = 0;
  return Uint32Array.from(stored, (isStored) => {
    if (!isStored) return NO_BLOCK;
    while (slot < surviving.length && surviving[slot]) slot++;
    return slot++;
  });
}

function keptQuantizers({ old, layout }: Merge, { key }: Rewrite, { quantizers }: Preamble): Uint8Array | undefined {
  // A centroid can be all but a copy of a deleted vector, so erasure by a new key takes new quantizers too.
  const keep =
    key === undefined && layout.trainedAt === old.layout.trainedAt && sameQuantizers(old.layout.index, layout.index);
  return keep ? quantizers : undefined;
}

function reporter(context: Context, { report = context.report, signal }: Rewrite): Report {
  return stoppable(report, signal);
}

async function writeMerge(
  context: Context,
  { entry }: Generation,
  request: Rewrite,
  merge: Merge,
  preamble: Preamble,
): Promise<Generation> {
  const { layout } = merge;
  const { report = context.report, signal } = request;
  const spareBytes = Math.max(0, context.workBytes - leastWorkBytes(layout));
  const quantizers = keptQuantizers(merge, request, preamble);
  const builder =
    layout.index &&
    IndexBuilder.start({
      shape: layout.index,
      workBytes: context.workBytes,
      quantizers,
      onProgress: report,
      signal,
    });
  try {
    if (builder) await link(builder, merge);
    const draft = { id: entry.id, name: entry.name, key: request.key ?? entry.key, ...describe(layout) };
    const written = await writeSnapshot(context.vault.site, draft, async (sink) => {
      await writePreamble(sink, preamble.nextId, builder?.quantizers);
      await writeEntries(
        sink,
        merge,
        builder,
        Math.max(spareBytes / 2, context.workBytes / 8),
        reporter(context, request),
      );
    });
    return { entry: written, layout, head: written.logs[0].head };
  } finally {
    await builder?.close();
  }
}

async function writeNext(context: Context, current: Generation, request: Rewrite, old: Scanner): Promise<Rewritten> {
  const settings = request.settings ?? current.layout.settings;
  const catalog = emptyCatalog(context.vault.site, current);
  const preamble = await survey(old, catalog, request.settings);
  const incoming = (await request.incoming?.(catalog, preamble.nextId)) ?? incomingOf([], settings, catalog.hash);
  try {
    const outcome = outcomeOf(catalog, settings, request.deletions ?? NO_DELETIONS, incoming.idHashes);
    const { liveCount, surviving, deleted, refusal } = outcome;
    const inserted = current.head.inserted + incoming.count;
    const layout = chooseLayout({ settings, liveCount, inserted, previous: current.layout }, context.parameters);
    checkWorkMemory(layout, context.workBytes);
    const merge = { old, surviving, incoming, slots: assignSlots(outcome), layout };
    const nextId = preamble.nextId + (refusal ? 0 : incoming.numbered);
    const write = (): Promise<Generation> => writeMerge(context, current, request, merge, { ...preamble, nextId });
    const generation = await (layout.index ? context.turns.building.run(write) : write());
    return { generation, serving: undefined, deleted, inserted: incoming.count, refusal };
  } finally {
    await incoming.close();
  }
}

/**
 * Compaction, growth, import, large batches, new settings and new keys are all this: the old snapshot, corrected from
 * the log and merged with what comes in, streamed into a new one in a number of passes fixed by public counts. Searches
 * go on meanwhile, on the old trees.
 */
export async function rewrite(
  context: Context,
  current: Generation,
  request: Rewrite,
  withTrees: boolean,
): Promise<Rewritten> {
  const next = await Scanner.with(context.vault.site, current, (old) => writeNext(context, current, request, old));
  try {
    if (withTrees && next.generation.layout.index)
      next.serving = await load(context, next.generation, reporter(context, request));
    request.signal?.throwIfAborted();
    return next;
  } catch (error) {
    await abandon(context, next);
    throw error;
  }
}

/** Undoes a rewrite that was not committed. */
export async function abandon(context: Context, { generation, serving }: Rewritten): Promise<void> {
  await closeTrees(serving?.trees ?? []);
  await context.cache.discard(generation.entry);
  await context.vault.abandon(generation.entry);
}
