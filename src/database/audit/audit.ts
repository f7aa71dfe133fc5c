// The audit plays the host. It copies some of a collection's vectors into a scratch database, runs searches there while
// it records every request, and tests the record for anything that tells one query from another.

import { join } from 'node:path';
import type { Random } from '../../crypto/random.js';
import { PacedDisk } from '../../disk/paced-disk.js';
import { type IoEvent, tracedDisk } from '../../disk/traced-disk.js';
import type { Semaphore } from '../../locks.js';
import { DEFAULT_K } from '../../search/index-kind.js';
import { flag, observerOf, optionsOf, signalOf } from '../api/arguments.js';
import type { AuditOptions, AuditResult, AuditTrace } from '../api/audit-types.js';
import { type Report, reportTo, stoppable } from '../api/progress.js';
import type { Reader } from '../engine/current.js';
import { search } from '../operations/search.js';
import type { Resources } from '../planning/capacity.js';
import type { CacheDirectory } from '../serving/cache-directory.js';
import type { Serving } from '../serving/serving.js';
import { withScanner } from '../stored/scanner.js';
import { runChecks, type SearchTrace } from './checks.js';
import { rightGuesses, type Sighting } from './observer.js';
import { plainServing } from './plain-store.js';
import { sampleVectors } from './sample.js';
import { withScratch } from './scratch.js';
import { auditTiming } from './timing-audit.js';
import { TreeTrace } from './tree-trace.js';
import { drawWorkloads, QUERIES, type Question, runWorkloads, type Workloads } from './workloads.js';

const PLOTTED_READS = 24;

/** One search on either store. A place is a file's smallest part with a lasting meaning: a block, or a bucket. */
interface Seen extends Sighting {
  /** Those of the reads in the store that a search goes to first. */
  firstOffsets: number[];
}

interface Bench {
  reader: Reader;
  random: Random;
  /** Every request of the scratch database since this was last emptied. */
  events: IoEvent[];
  vectors: Float32Array[];
  report: Report;
}

function ask(serving: Serving, { vectors }: Bench, { query, condition }: Question): Promise<unknown> {
  return search(serving, { vector: vectors[query], k: DEFAULT_K, effort: {}, condition, withVector: false });
}

function watchOnyx(
  bench: Bench,
  serving: Serving,
  trees: TreeTrace[],
  workloads: Workloads<Question>,
): Promise<Workloads<Seen & SearchTrace>> {
  const total = Object.values(workloads).flat().length;
  let done = 0;
  bench.events.length = 0;
  return runWorkloads(workloads, async (question) => {
    await ask(serving, bench, question);
    bench.report('measuring', ++done, total);
    const events = bench.events.splice(0);
    const byTree = serving.layout.stores.map(({ name }) => events.filter(({ file }) => file.endsWith(`.${name}`)));
    const reads = trees.map((tree, index) => byTree[index].filter((event) => tree.isSlotRead(event)));
    return {
      query: question.query,
      places: trees.flatMap((tree, index) => reads[index].map((event) => `${index}/${tree.bucketOf(event)}`)),
      firstOffsets: reads[0].map(({ offset }) => offset),
      byTree,
      elsewhere: events.length - byTree.flat().length,
    };
  });
}

async function watchPlain(bench: Bench, serving: Serving, workloads: Workloads<Question>): Promise<Workloads<Seen>> {
  let seen: Seen;
  const onRead = (file: number, offset: number): void => {
    seen.places.push(`${file}/${offset}`);
    if (file === 0) seen.firstOffsets.push(offset);
  };
  const plain = await withScanner(bench.reader.scan(), (scanner) => plainServing(scanner, serving, onRead));
  return runWorkloads(workloads, async (question) => {
    seen = { query: question.query, places: [], firstOffsets: [] };
    await ask(plain, bench, question);
    return seen;
  });
}

function tracesOf(store: AuditTrace['store'], fileBytes: number, seen: Workloads<Seen>): AuditTrace[] {
  return (['repeated', 'varied'] as const).map((workload) => ({
    store,
    workload,
    fileBytes,
    offsets: seen[workload].map(({ firstOffsets }) => firstOffsets.slice(0, PLOTTED_READS)),
  }));
}

async function measure(bench: Bench, serving: Serving): Promise<AuditResult> {
  const { stores } = serving.layout;
  const trees = stores.map(({ name }) => new TreeTrace(serving.trees[name].shape));
  const workloads = drawWorkloads(bench.random);
  const onyx = await watchOnyx(bench, serving, trees, workloads);
  const plain = await watchPlain(bench, serving, workloads);
  const [rightOnOnyx, rightOnPlain] = [onyx, plain].map(({ lessons, trials }) => rightGuesses(lessons, trials));
  const sectorBytes = serving.trees[stores[0].name].access.alignmentBytes;
  const checks = runChecks({ trees, sectorBytes, searches: onyx, rightGuesses: rightOnOnyx });
  const guesses = workloads.trials.length;
  const shares = { chance: 1 / QUERIES, onyx: rightOnOnyx / guesses, plain: rightOnPlain / guesses };
  return {
    passed: checks.every(({ passed }) => passed),
    vectors: bench.vectors.length,
    searches: Object.values(workloads).flat().length,
    checks,
    observer: { queries: QUERIES, guesses, ...shares },
    traces: [
      ...tracesOf('plain', stores[0].blocks * stores[0].source.bytes, plain),
      ...tracesOf('onyx', trees[0].shape.fileBytes, onyx),
    ],
  };
}

export interface AuditParts {
  random: Random;
  cache: CacheDirectory;
  resources: Resources;
  report: Report;
  turns: Semaphore;
}

/** It changes nothing in the real collection. */
export async function audit(real: Reader, parts: AuditParts, options: AuditOptions): Promise<AuditResult> {
  const { onProgress } = optionsOf(options, ['onProgress', 'signal', 'timing'], "audit's options");
  const signal = signalOf(options.signal);
  const { random, cache, resources, turns } = parts;
  const watchesTiming = flag(options.timing, 'timing', resources.clock !== undefined);
  const tell = reportTo(observerOf(onProgress, 'onProgress'), parts.report);
  const report = stoppable(tell, signal);
  return turns.run(async () => {
    const vectors = await withScanner(real.scan(), (scanner) => sampleVectors(scanner, random, report));
    await cache.prepare();
    const events: IoEvent[] = [];
    const disk = tracedDisk(cache.disk, (event) => events.push(event));
    // A build reports from its threads' messages, where nothing may throw; it watches the signal by itself.
    const place = { disk, directory: join(cache.directory, 'audit'), random, resources, report: tell };
    const result = await withScratch(place, { vectors, like: real.layout.settings, signal }, (reader) =>
      reader.read((serving) => measure({ reader, random, events, vectors, report }, serving)),
    );
    if (!watchesTiming) return result;
    const unpaced = cache.disk instanceof PacedDisk ? cache.disk.unpaced : cache.disk;
    const { timing, checks } = await auditTiming(
      { ...place, disk: unpaced },
      { index: real.layout.settings.index, signal },
    );
    const passed = result.passed && checks.every((check) => check.passed);
    return { ...result, passed, checks: [...result.checks, ...checks], timing };
  }, signal);
}
