import type { Random } from '../../crypto/random.js';
import { quote } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import { decoded } from '../../search/codecs/codec.js';
import { DEFAULT_K } from '../../search/index-kind.js';
import { invalid, listOf, observerOf, optionsOf, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import { type Report, reportTo } from '../api/progress.js';
import type { Effort, TuneOptions, TuneResult } from '../api/types.js';
import type { Reader } from '../engine/current.js';
import type { Writer } from '../engine/writer.js';
import { copyVector } from '../schema/record.js';
import type { Serving } from '../serving/serving.js';
import { type Scanner, withScanner } from '../stored/scanner.js';

const SAMPLED_QUERIES = 300;
/** How far the curve goes on past the first rung that is good enough. */
const EXTRA_RUNGS = 2;
/** Distances this close count as a tie. */
const TOLERANCE = 1e-9;

interface Trial {
  vector: Float32Array;
  /** The slot that the query was taken from, which is left out of its answer. */
  own: number;
  /** The exact distances of the nearest records, rising. */
  nearest: number[];
}

/** A fixed number of stored vectors, drawn with replacement, so that the reads do not show how many there are. */
async function sampleTrials(serving: Serving, random: Random): Promise<Trial[]> {
  const { catalog, layout } = serving;
  const { codec } = layout;
  // One sweep finds them all. Drawing slots until one is live would take a time that shows how few are.
  const ranks = new Uint32Array(SAMPLED_QUERIES).map(() => random.below(Math.max(1, catalog.count))).sort();
  const slots = new Uint32Array(SAMPLED_QUERIES).fill(NO_BLOCK);
  for (let slot = 0, seen = 0, next = 0; slot < layout.slots; slot++) {
    seen += Number(catalog.live.has(slot));
    while (next < ranks.length && ranks[next] < seen) slots[next++] = slot;
  }
  const vectors = await serving.fetchVectors(slots);
  return Array.from(slots, (own, index) => ({
    own,
    vector: decoded(codec, vectors.subarray(index * codec.bytes)),
    nearest: [],
  }));
}

function offer(nearest: number[], distance: number, k: number): void {
  if (nearest.length === k && distance >= nearest[k - 1]) return;
  nearest.splice(nearest.findLastIndex((other) => other <= distance) + 1, 0, distance);
  if (nearest.length > k) nearest.pop();
}

async function findExactAnswers(scanner: Scanner, trials: Trial[], k: number, report: Report): Promise<void> {
  const { layout } = scanner;
  for await (const entries of scanner.entries()) {
    // Unused slots are measured too, so that the pace of the pass does not show where the records lie.
    const { slots } = entries;
    const rows = entries.liveRows();
    const vectors = entries.column(layout.vector);
    const distances = new Float64Array(slots.length);
    for (const { vector, own, nearest } of trials) {
      layout.codec.distances(layout.settings.metric, vector, vectors, slots.length, distances);
      for (const row of rows) if (slots[row] !== own) offer(nearest, distances[row], k);
    }
    report('reading', slots[0] + slots.length, layout.slots);
  }
}

async function measureRecall(reader: Reader, trials: Trial[], k: number, effort: Effort): Promise<number> {
  let found = 0;
  let wanted = 0;
  for (const { vector, own, nearest } of trials) {
    const { distances } = await reader.read((serving) => {
      const allowed = serving.catalog.live.copy();
      if (own !== NO_BLOCK) allowed.delete(own);
      return serving.rank({ vector, k, effort }, allowed);
    });
    const farthest = nearest.at(-1) ?? 0;
    found += distances.filter((distance) => distance <= farthest + TOLERANCE * Math.abs(farthest)).length;
    wanted += nearest.length;
  }
  return wanted === 0 ? 1 : found / wanted;
}

function checkTune(
  options: TuneOptions,
  dimensions: number,
): { recall: number; k: number; trials: Trial[] | undefined } {
  const {
    recall,
    k = DEFAULT_K,
    queries,
  } = optionsOf(options, ['recall', 'k', 'queries', 'onProgress'], "tune's options");
  if (typeof recall !== 'number' || !(recall > 0 && recall <= 1)) {
    throw invalid(`recall must be above 0 and at most 1, such as 0.95, but is ${quote(recall)}.`);
  }
  if (queries !== undefined && listOf(queries, 'queries').length === 0)
    throw invalid('queries is empty. Give some, or leave it out.');
  const trials = queries?.map((query, position) => ({
    vector: copyVector(query, new Float32Array(dimensions), () => `The query at position ${position}`),
    own: NO_BLOCK,
    nearest: [],
  }));
  return { recall, k: wholeNumber(k, 'k', limits.k), trials };
}

/** Climbs a ladder of efforts until one reaches the recall. Where it stops tells the host no more than the stored effort. */
export async function tune(
  writer: Writer,
  database: { random: Random; report: Report },
  options: TuneOptions,
): Promise<TuneResult> {
  const { reader } = writer;
  await writer.settle();
  const { settings, index } = reader.layout;
  const { recall, k, trials: given } = checkTune(options, settings.dimensions);
  const report = reportTo(observerOf(options.onProgress, 'onProgress'), database.report);
  const rungs = index.effortLadder(k);
  // An index with no efforts to choose from is exact.
  if (rungs.length === 0) return { reached: true, effort: index.effort(k), recall: 1, curve: [] };
  const trials = given ?? (await reader.read((serving) => sampleTrials(serving, database.random)));
  await withScanner(reader.scan(), (scanner) => findExactAnswers(scanner, trials, k, report));
  const curve: TuneResult['curve'] = [];
  for (const effort of rungs) {
    curve.push({ effort, recall: await measureRecall(reader, trials, k, effort) });
    report('measuring', curve.length, rungs.length);
    if (curve.slice(0, -EXTRA_RUNGS).some((point) => point.recall >= recall)) break;
  }
  report('measuring', rungs.length, rungs.length);
  const cheapest = curve.find((point) => point.recall >= recall);
  if (cheapest) await writer.describe({ ...settings, effort: cheapest.effort });
  const chosen = cheapest ?? curve.reduce((best, point) => (point.recall > best.recall ? point : best));
  return { reached: cheapest !== undefined, ...chosen, curve };
}
