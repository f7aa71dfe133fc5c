// Turns a system's two dials to find the efforts that reach a recall with nothing to spare. Nothing here is timed.
import { K, type Questions } from '../data/prepared-set.js';
import type { Choice, Dials, SearchEffort } from '../systems/system.js';

/** How many true neighbours the query with this number finds. */
export type CountHits = (number: number, effort: SearchEffort) => Promise<number>;

const CALLERS = 8;
const QUERIES_AT_ONCE = 32;
const MOST_QUERIES_FOR_A_GUESS = 256;
/** In standard errors. */
const SURE = 3;
/** A deeper rerank that saves less of the breadth than this shows that the next will not pay either. */
const LEAST_SAVING = 0.15;

export function hitsAmong(rows: number[], truth: Questions['truth'][number]): number {
  const found = new Set(rows.slice(0, K));
  return truth.filter((row) => found.has(row)).length;
}

export class RecallMeter {
  /** For each effort, the hits of the first queries. */
  private readonly hits = new Map<string, number[]>();

  constructor(
    private readonly countHits: CountHits,
    private readonly queries: number,
  ) {}

  /** Over all the queries. */
  async recall(effort: SearchEffort): Promise<number> {
    return meanRecall(await this.firstHits(effort, this.queries));
  }

  /** A guess from the first queries. It asks no more of them than it takes to be nearly sure. */
  async seemsToReach(effort: SearchEffort, target: number): Promise<boolean> {
    for (let count = QUERIES_AT_ONCE; ; count *= 2) {
      const hits = await this.firstHits(effort, Math.min(count, this.queries));
      const recall = meanRecall(hits);
      const variance = hits.reduce((total, each) => total + (each / K - recall) ** 2, 0) / hits.length;
      const isSure = Math.abs(recall - target) > SURE * Math.sqrt(variance / hits.length);
      if (isSure || count >= MOST_QUERIES_FOR_A_GUESS) return recall >= target;
    }
  }

  private async firstHits(effort: SearchEffort, count: number): Promise<number[]> {
    const hits = this.hits.get(JSON.stringify(effort)) ?? [];
    this.hits.set(JSON.stringify(effort), hits);
    let next = hits.length;
    const caller = async (): Promise<void> => {
      for (let number = next++; number < count; number = next++) hits[number] = await this.countHits(number, effort);
    };
    await Promise.all(Array.from({ length: CALLERS }, caller));
    return hits.slice(0, count);
  }
}

function meanRecall(hits: number[]): number {
  return hits.reduce((total, each) => total + each, 0) / (K * hits.length);
}

/** The position of the first effort that reaches the target over all the queries, or the length if none does. */
async function firstReaching(efforts: SearchEffort[], meter: RecallMeter, target: number): Promise<number> {
  if (efforts.length === 0 || !(await meter.seemsToReach(efforts[efforts.length - 1], target))) return efforts.length;
  let [low, high] = [0, efforts.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await meter.seemsToReach(efforts[middle], target)) high = middle;
    else low = middle + 1;
  }
  // The guess may be off either way, so all the queries settle it.
  const reaches = async (position: number): Promise<boolean> => (await meter.recall(efforts[position])) >= target;
  while (low < efforts.length && !(await reaches(low))) low++;
  while (low > 0 && (await reaches(low - 1))) low--;
  return low;
}

/** For each depth, the least breadth that reaches the target, as long as going deeper saves breadth. */
export async function frontier(
  { breadths, depths, effortOf }: Dials,
  meter: RecallMeter,
  target: number,
): Promise<Choice[]> {
  const choices: Choice[] = [];
  let bound = breadths.length;
  for (const depth of depths) {
    const efforts = breadths.slice(0, bound).map((breadth) => effortOf(breadth, depth));
    const first = await firstReaching(efforts, meter, target);
    if (first < bound) choices.push({ effort: efforts[first], recall: await meter.recall(efforts[first]) });
    const isWorthMore = bound === breadths.length || breadths[first] < (1 - LEAST_SAVING) * breadths[bound];
    if (!isWorthMore) break;
    bound = first;
  }
  return choices;
}
