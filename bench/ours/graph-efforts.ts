// Finds the cheapest efforts of Onyx's graph index by recall alone, in plain memory. Only those are then timed.
import type { Effort } from '../../dist/index.js';
import { K, loadQuestions, type PreparedSet, type Questions, recallOf } from '../data/prepared-set.js';
import type { Setting } from '../measure/curve.js';
import {
  accessCost,
  CURVE_RECALLS,
  cheapestReads,
  leastPassing,
  type Reads,
  TARGET_RECALL,
} from '../measure/least-effort.js';
import { homeOf } from './database.js';
import { type PlainIndex, plainIndex, plannedTrees } from './vault.js';

const BEAMS = [8, 16, 32];
const CURVE_BEAM = 16;
const MOST_CANDIDATES = 1500;
const MOST_UNWALKED = 80;

function nameOf({ candidates, rerank, beam }: Effort): string {
  return [candidates, rerank, beam].join('/');
}

class EffortFinder {
  private readonly recalls = new Map<string, number>();

  constructor(
    private readonly index: PlainIndex,
    private readonly questions: Questions,
    /** Of one access to each tree. */
    private readonly costs: { traversal: number; refinement: number },
  ) {}

  /** The cheapest effort with no walk, and with each beam, from the cheapest. Those that cannot reach `target` are left out. */
  async settingsFor(target: number, beams: number[]): Promise<Setting<Effort>[]> {
    const efforts = [await this.cheapestScan(target)];
    for (const beam of beams) efforts.push(await this.cheapestWalk(target, beam));
    const distinct = new Map<string, Setting<Effort>>();
    for (const effort of efforts) {
      if (effort) distinct.set(nameOf(effort), { target, effort, recall: await this.recallAt(effort) });
    }
    return [...distinct.values()].sort(
      (one, other) => this.costOf(one.effort) - this.costOf(other.effort) || other.effort.beam - one.effort.beam,
    );
  }

  /** When all three numbers are equal, a search goes by its scan alone. */
  private async cheapestScan(target: number): Promise<Effort | undefined> {
    const effortOf = (rerank: number): Effort => ({ candidates: rerank, rerank, beam: rerank });
    const reaches = async (rerank: number): Promise<boolean> => (await this.recallAt(effortOf(rerank))) >= target;
    const rerank = await leastPassing(K, MOST_UNWALKED, reaches);
    return rerank === undefined ? undefined : effortOf(rerank);
  }

  private async cheapestWalk(target: number, widestBeam: number): Promise<Effort | undefined> {
    const effortOf = (reads: Reads): Effort => ({ ...reads, beam: Math.min(widestBeam, reads.candidates) });
    const reaches = async (reads: Reads): Promise<boolean> => (await this.recallAt(effortOf(reads))) >= target;
    const costOf = ({ candidates, rerank }: Reads): number => this.costOfReads(candidates, rerank);
    const reads = await cheapestReads(reaches, costOf, { mostCandidates: MOST_CANDIDATES, growth: 1.08 });
    return reads && effortOf(reads);
  }

  private async recallAt(effort: Effort): Promise<number> {
    const known = this.recalls.get(nameOf(effort));
    const recall = known ?? (await recallOf(this.questions, (query) => this.index.search(query, effort)));
    this.recalls.set(nameOf(effort), recall);
    return recall;
  }

  private costOf(effort: Effort): number {
    return this.costOfReads(this.index.traversalReads(effort), effort.rerank);
  }

  private costOfReads(traversalReads: number, refinementReads: number): number {
    return traversalReads * this.costs.traversal + refinementReads * this.costs.refinement;
  }
}

/** The settings that reach the target recall, from the cheapest; and then one for each recall of the curve. */
export async function findOurEfforts(job: { set: PreparedSet; withCurve: boolean }): Promise<Setting<Effort>[]> {
  const [traversal, refinement] = Object.values(await plannedTrees(homeOf(job.set))).map(({ perAccess }) =>
    accessCost(perAccess),
  );
  const finder = new EffortFinder(await plainIndex(job.set), loadQuestions(job.set), { traversal, refinement });
  const settings = await finder.settingsFor(TARGET_RECALL, BEAMS);
  for (const target of job.withCurve ? CURVE_RECALLS : []) {
    settings.push(...(await finder.settingsFor(target, [CURVE_BEAM])).slice(0, 1));
  }
  return settings;
}
