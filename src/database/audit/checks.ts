import type { IoEvent } from '../../disk/traced-disk.js';
import { sum } from '../../sum.js';
import type { AuditCheck } from '../api/audit-types.js';
import { linkage, mostLuckyGuesses, unevenness } from './statistics.js';
import type { TreeTrace } from './tree-trace.js';
import { QUERIES, type Workloads } from './workloads.js';

/** The requests of one search: those to each tree, and how many went anywhere else. */
export interface SearchTrace {
  byTree: IoEvent[][];
  elsewhere: number;
}

export interface Evidence {
  trees: TreeTrace[];
  sectorBytes: number;
  searches: Workloads<SearchTrace>;
  rightGuesses: number;
}

function eventsOf(searches: SearchTrace[], tree: number): IoEvent[] {
  return searches.flatMap(({ byTree }) => byTree[tree]);
}

function oddSearches(trees: TreeTrace[], searches: SearchTrace[]): number {
  const counts = searches.map(({ byTree, elsewhere }) =>
    [elsewhere, ...trees.map((tree, index) => byTree[index].filter((event) => tree.isSlotRead(event)).length)].join(),
  );
  return counts.filter((count) => count !== counts[0]).length;
}

function worstUnevenness({ trees, searches }: Evidence): number {
  const figures = [searches.repeated, searches.varied].flatMap((workload) =>
    trees.map((tree, index) => unevenness(tree.leaves(eventsOf(workload, index)), tree.shape.leaves)),
  );
  return Math.max(...figures);
}

/** Holds each access of the repeated query against the one before, and against the same one of the search before. */
function worstLinkage({ trees, searches: { repeated } }: Evidence): number {
  const figures = trees.flatMap((tree, index) => {
    const leaves = tree.leaves(eventsOf(repeated, index));
    const lags = [1, tree.leaves(repeated[0].byTree[index]).length];
    return lags.map((lag) => linkage(leaves, leaves.slice(lag), tree.shape.leaves));
  });
  return Math.max(...figures);
}

export function runChecks(evidence: Evidence): AuditCheck[] {
  const { trees, searches, sectorBytes } = evidence;
  const all = Object.values(searches).flat();
  const checks = [
    {
      name: 'counts',
      claim: 'Every search makes the same number of reads',
      measure: 'searches that differ from the first',
      statistic: oddSearches(trees, all),
      limit: 0,
    },
    {
      name: 'uniform',
      claim: 'Reads fall evenly on the paths of each tree',
      measure: 'distance from uniform',
      statistic: worstUnevenness(evidence),
      limit: 1,
    },
    {
      name: 'unlinked',
      claim: 'No path follows from an earlier one',
      measure: 'dependence between paths',
      statistic: worstLinkage(evidence),
      limit: 1,
    },
    {
      name: 'slots',
      claim: 'No slot is read twice between rewrites',
      measure: 'slots read again',
      statistic: sum(trees.map((tree, index) => tree.rereads(eventsOf(all, index), sectorBytes))),
      limit: 0,
    },
    {
      name: 'buckets',
      claim: 'A bucket is rewritten before its dummies run out',
      measure: 'most reads between rewrites',
      statistic: Math.max(...trees.map((tree, index) => tree.mostReadsOfBucket(eventsOf(all, index)))),
      limit: trees[0].shape.dummySlots,
    },
    {
      name: 'observer',
      claim: 'An observer cannot tell which query was asked',
      measure: `right guesses of ${searches.trials.length}`,
      statistic: evidence.rightGuesses,
      limit: mostLuckyGuesses(searches.trials.length, 1 / QUERIES),
    },
  ];
  return checks.map((check) => ({ ...check, passed: check.statistic <= check.limit }));
}
