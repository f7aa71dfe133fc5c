import { untilAborted } from '../../abortable.js';
import { OnyxError, quote } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Site } from '../../vault/site.js';
import { invalid, observerOf, optionsOf, signalOf, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import { type Report, reportTo } from '../api/progress.js';
import type { ImportOptions } from '../api/types.js';
import { NO_DELETIONS } from '../commit/outcome.js';
import type { Writer } from '../engine/writer.js';
import type { Resources } from '../planning/capacity.js';
import { chooseLayout } from '../planning/next-layout.js';
import { mostImportedByUpsert } from '../planning/write-route.js';
import { ImportIds } from '../rewrite/numbering.js';
import { type EarlyRecord, readAhead } from '../rewrite/read-ahead.js';
import type { Rewrite } from '../rewrite/rewriter.js';
import { type RecordSource, spool } from '../rewrite/spool.js';
import { changedSettings, type Settings } from '../schema/settings.js';
import type { CacheDirectory } from '../serving/cache-directory.js';
import type { Version } from '../stored/version.js';
import { logBatches } from './write.js';

export interface ImportRequest extends Omit<ImportOptions, 'onProgress'> {
  source: RecordSource;
  report: Report;
}

type GraphSource = NonNullable<ImportOptions['graph']>;

function isIterable(value: unknown): boolean {
  return typeof value === 'object' && value !== null && (Symbol.iterator in value || Symbol.asyncIterator in value);
}

export function checkImport(records: RecordSource, given: ImportOptions, fallback: Report): ImportRequest {
  const { onProgress, count, graph } = optionsOf(given, ['onProgress', 'count', 'graph', 'signal'], "import's options");
  if (!isIterable(records))
    throw invalid(`import takes an iterable or async iterable of records, not ${quote(records)}.`);
  if (graph !== undefined && !isIterable(graph))
    throw invalid('graph must be an iterable with a list of neighbours for each record.');
  if (count !== undefined) wholeNumber(count, 'count', limits.capacity, 0);
  const signal = signalOf(given.signal);
  const report = reportTo(observerOf(onProgress, 'onProgress'), fallback);
  if (!signal) return { source: records, report, count, graph };
  return { source: untilAborted(records, signal), report, count, graph: graph && untilAborted(graph, signal), signal };
}

/** Refuses at once what the public count alone shows to be too large. */
function checkExpected(
  { parameters, workBytes }: Resources,
  { layout, head }: Version,
  settings: Settings,
  count: number,
): void {
  if (count > (settings.capacity ?? count)) {
    throw new OnyxError(
      'FULL',
      `The import has ${count} records, but capacity is ${settings.capacity}. Raise it with configure.`,
    );
  }
  const need = { settings, liveCount: count, inserted: head.inserted + count, previous: layout };
  chooseLayout(need, parameters, workBytes);
}

async function readEdges(graph: GraphSource, count: number, degree: number): Promise<Uint32Array> {
  const edges = new Uint32Array(count * degree).fill(NO_BLOCK);
  let node = 0;
  for await (const row of graph) {
    if (node === count)
      throw invalid(`The graph has more nodes than the ${count} records. Use the graph built from these vectors.`);
    if (typeof row?.length !== 'number')
      throw invalid(`Node ${node} of the graph is ${quote(row)}, not a list of neighbours.`);
    const neighbours = [...new Set(Array.from(row))].filter((neighbour) => neighbour !== node);
    if (neighbours.length > degree) {
      throw invalid(`Node ${node} of the graph has ${neighbours.length} edges, but degree is ${degree}. Raise degree.`);
    }
    const stray = neighbours.findIndex(
      (neighbour) => !Number.isInteger(neighbour) || neighbour < 0 || neighbour >= count,
    );
    if (stray >= 0)
      throw invalid(`Node ${node} of the graph points at ${quote(neighbours[stray])}, but there are ${count} records.`);
    edges.set(neighbours, node++ * degree);
  }
  if (node < count)
    throw invalid(
      `The graph has ${node} nodes, but there are ${count} records. Use the graph built from these vectors.`,
    );
  return edges;
}

interface ImportParts {
  site: Site;
  cache: CacheDirectory;
  resources: Resources;
}

/** A rewrite whose new records come through a spool. */
async function importByRewrite(
  writer: Writer,
  { site, cache }: ImportParts,
  request: ImportRequest,
  settings: Settings,
): Promise<number> {
  const { source, report, graph, signal } = request;
  await writer.stopJob();
  const version = await writer.reader.version();
  const incoming: Rewrite['incoming'] = async (catalog, nextId) => {
    const ids = new ImportIds(catalog, nextId);
    const spooled = await spool(site, cache, { version, source, ids, onRead: (done) => reportRead(request, done) });
    try {
      return graph ? { ...spooled, edges: await readEdges(graph, spooled.count, settings.degree) } : spooled;
    } catch (error) {
      await spooled.close();
      throw error;
    }
  };
  const changed = settings.index === version.layout.settings.index ? undefined : settings;
  const { refusal, inserted } = await writer.rewrite(
    { sizing: 'fit', settings: changed, incoming },
    { report, signal },
  );
  if (refusal) throw refusal;
  return inserted;
}

function reportRead({ report, count }: ImportRequest, done: number): void {
  report('reading', done, count === undefined ? undefined : Math.max(count, done));
}

/** As one frame of the log, like an upsert. Returns whether there was room for that. */
async function importByUpsert(
  writer: Writer,
  resources: Resources,
  request: ImportRequest,
  early: EarlyRecord[],
): Promise<boolean> {
  reportRead(request, early.length);
  const batch = await writer.reader.read(async ({ catalog, resident }) => {
    const ids = new ImportIds(catalog, resident.tally.nextId);
    const records = early.map((record) => {
      const id = record.id ?? ids.newId();
      ids.add(id);
      return { ...record, id };
    });
    return { deletions: NO_DELETIONS, records, nextId: ids.nextId };
  });
  request.signal?.throwIfAborted();
  const [answer] = (await logBatches(writer, resources, [batch])) ?? [];
  if (answer === undefined) return false;
  if (typeof answer !== 'number') throw answer;
  request.report('writing', early.length, early.length);
  return true;
}

/** Returns how many records it read. */
export async function importRecords(writer: Writer, parts: ImportParts, request: ImportRequest): Promise<number> {
  const { resources } = parts;
  const { count, graph } = request;
  if (writer.pendingSettings) await writer.settle();
  const version = await writer.reader.version();
  const { layout, head } = version;
  if (graph && layout.written + head.inserted > 0) {
    throw invalid(
      'A ready-made graph can only go into a collection that has never held records. Import into a new one.',
    );
  }
  const settings = graph ? changedSettings(layout.settings, { index: 'graph' }) : layout.settings;
  if (count !== undefined) checkExpected(resources, version, settings, count);
  const most = graph ? 0 : mostImportedByUpsert(resources, version);
  if (most === 0 || (count ?? 0) > most) return importByRewrite(writer, parts, request, settings);
  const ahead = await readAhead(request.source, settings, most);
  if (ahead.early.length === 0) return 0;
  if (ahead.early.length <= most && (await importByUpsert(writer, resources, request, ahead.early))) {
    return ahead.early.length;
  }
  return importByRewrite(writer, parts, { ...request, source: ahead.all }, settings).finally(ahead.dismiss);
}
