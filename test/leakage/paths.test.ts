import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { linkage, unevenness } from '../../src/database/audit/statistics.js';
import { TreeTrace } from '../../src/database/audit/tree-trace.js';
import { nodeDisk } from '../../src/disk/node-disk.js';
import { OnyxError } from '../../src/index.js';
import { NO_BLOCK } from '../../src/oram/block-store.js';
import { loadTree, readBlocks } from '../oram/trees.js';
import { BACKENDS, treeIn } from './host.js';
import * as leaks from './leaks.js';
import { enter, heldIds, prepareWorlds, range, vectorOf } from './worlds.js';

prepareWorlds(['graph']);

const LEAVES = 64;

function leavesIn(events, name) {
  const { tree, events: own } = treeIn(events, name);
  expect(tree.shape.leaves).toBe(LEAVES);
  return tree.leaves(own);
}

/** Every statistic is within the limit on both back ends, and beyond it under the leak. */
function testStatistic(claim: string, leak: () => void, statistics: () => Promise<number[]>, limit = 1) {
  describe(claim, () => {
    test.each(BACKENDS)('on the %s back end', async (backend) => {
      vi.stubEnv('ONYX_BACKEND', backend);
      expect(Math.max(...(await statistics()))).toBeLessThanOrEqual(limit);
    });
    test(`but not under ${leak.name}`, async () => {
      leak();
      expect(Math.min(...(await statistics()))).toBeGreaterThan(limit);
    });
  });
}

testStatistic(
  'one query repeated reads all leaves evenly, and no search like the last',
  leaks.noRemapping,
  async () => {
    const { database, notes, events } = await enter('graph', 0);
    for (const _ of range(20)) await notes.search(vectorOf(1), { candidates: 16, rerank: 16, beam: 8 });
    await database.close();
    return ['traversal', 'refinement', 'record'].flatMap((name) => {
      const leaves = leavesIn(events, name);
      return [unevenness(leaves, LEAVES), linkage(leaves, leaves.slice(leaves.length / 20), LEAVES)];
    });
  },
);

testStatistic('successive accesses to one record are not linked', leaks.predictableRemapping, async () => {
  const { database, notes, events } = await enter('graph', 0);
  for (const _ of range(128)) await notes.get([1], { withVector: false });
  await database.close();
  const leaves = leavesIn(events, 'record');
  expect(unevenness(leaves, LEAVES)).toBeLessThanOrEqual(1);
  return [linkage(leaves, leaves.slice(1), LEAVES)];
});

/** The host ends a run before it can close, puts back the trees and seal that it began with, and sees the next run. */
async function linkAcrossCrash(options) {
  let crashed = false;
  const open = (path, mode) => (crashed ? Promise.reject(new OnyxError('IO', 'Crashed.')) : nodeDisk.open(path, mode));
  const { database, notes, events, directory, root, reopen } = await enter(
    'graph',
    0,
    {},
    { disk: { ...nodeDisk, open } },
  );
  await notes.count();
  await database.close();
  cpSync(join(directory, 'cache'), join(root, 'kept'), { recursive: true });
  const runs = [];
  for (const crashes of [true, false]) {
    cpSync(join(root, 'kept'), join(directory, 'cache'), { recursive: true });
    events.length = 0;
    const run = await reopen(options);
    await run.notes.get(heldIds(40), { withVector: false });
    runs.push(leavesIn(events, 'record'));
    if (crashes) expect(events.some(({ op, file }) => op === 'create' && file.endsWith('.record'))).toBe(false);
    crashed = crashes;
    await run.database.close().catch(() => undefined);
    crashed = false;
  }
  return [linkage(runs[0], runs[1], LEAVES)];
}

testStatistic('no access is linked across a crash', leaks.keepingSealFresh, () => linkAcrossCrash({}));
testStatistic('nor under trustCache, while the log is whole', leaks.keepingSealFresh, () =>
  linkAcrossCrash({ trustCache: true }),
);

/** A tree with so few dummies that reshuffles are common, and whose requests name their slots. */
async function traceOfReading(addressOf, accesses = 1200) {
  const force = { dummySlots: 6, batchAccesses: 6 };
  const { oram, trace, shape } = await loadTree({ blocks: 250, blockBytes: 492, cachedLevels: 1, force });
  await readBlocks(oram, range(accesses).map(addressOf));
  return { tree: new TreeTrace(shape), trace, reshuffles: oram.counters.earlyReshuffles };
}

const workloads = [(index) => index % 250, () => NO_BLOCK];

async function rereads() {
  const figures = [];
  for (const addressOf of workloads) {
    const { tree, trace } = await traceOfReading(addressOf, 300);
    figures.push(tree.rereads(trace, 512));
  }
  return figures;
}

testStatistic('no slot is read twice between rewrites', leaks.reusingDummies, rereads, 0);

testStatistic('real reads and padding bring on reshuffles alike', leaks.notCountingDummyReads, async () => {
  const real = await traceOfReading(workloads[0]);
  const padding = await traceOfReading(workloads[1]);
  // Two counts with one mean differ by less than three standard deviations of their difference.
  const allowed = 3 * Math.sqrt(real.reshuffles + padding.reshuffles + 1);
  return [padding.tree.mostReadsOfBucket(padding.trace) / 6, Math.abs(real.reshuffles - padding.reshuffles) / allowed];
});
