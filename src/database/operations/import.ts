import { OnyxError, quote } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Site } from '../../vault/site.js';
import { invalid, observerOf, optionsOf, signalOf, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import { type Report, reportTo } from '../api/progress.js';
import type { ImportOptions } from '../api/types.js';
import type { Writer } from '../engine/writer.js';
import type { Allowance } from '../planning/capacity.js';
import { checkWorkMemory, chooseLayout } from '../planning/next-layout.js';
import { untilAborted } from '../rewrite/abortable.js';
import { ImportIds } from '../rewrite/numbering.js';
import type { Rewrite } from '../rewrite/rewriter.js';
import { type RecordSource, spool } from '../rewrite/spool.js';
import type { CacheDirectory } from '../serving/cache-directory.js';
import type { Version } from '../stored/version.js';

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
function checkExpected({ parameters, workBytes }: Allowance, { layout, head }: Version, count: number): void {
  const { settings } = layout;
  if (count > (settings.capacity ?? count)) {
    throw new OnyxError(
      'FULL',
      `The import has ${count} records, but capacity is ${settings.capacity}. Raise it with configure.`,
    );
  }
  const need = { settings, liveCount: count, inserted: head.inserted + count, previous: layout };
  checkWorkMemory(chooseLayout(need, parameters), workBytes);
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

/** An import is a rewrite whose new records come through a spool. Returns how many it read. */
export async function importRecords(
  writer: Writer,
  { site, cache, allowance }: { site: Site; cache: CacheDirectory; allowance: Allowance },
  { source, report, count, graph, signal }: ImportRequest,
): Promise<number> {
  const version = await writer.reader.version();
  const { layout, head } = version;
  if (graph && layout.written + head.inserted > 0) {
    throw invalid(
      'A ready-made graph can only go into a collection that has never held records. Import into a new one.',
    );
  }
  if (count !== undefined) checkExpected(allowance, version, count);
  const onRead = (done: number): void =>
    report('reading', done, count === undefined ? undefined : Math.max(count, done));
  const incoming: Rewrite['incoming'] = async (catalog, nextId) => {
    const spooled = await spool(site, cache, { version, source, ids: new ImportIds(catalog, nextId), onRead });
    try {
      return graph ? { ...spooled, edges: await readEdges(graph, spooled.count, layout.settings.degree) } : spooled;
    } catch (error) {
      await spooled.close();
      throw error;
    }
  };
  return (await writer.rewrite({ report, signal, incoming })).inserted;
}
