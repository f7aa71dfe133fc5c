import { expect, vi } from 'vitest';
import { Serving } from '../../src/database/serving/serving.js';
import * as leaks from './leaks.js';
import { testPairs } from './pairs.js';
import { heldIds, newIds, prepareWorlds, range, vectorOf } from './worlds.js';

prepareWorlds();

// A small collection is read whole when it opens, so it has no later read that a variant could skip.
const leakModes = ['graph', 'cells'];
const allOrNone = (world) => ({ user: ['ann', 'nobody'][world] });

testPairs([
  {
    name: 'one query repeated and many queries',
    leak: leaks.cachingBlocks,
    leakModes,
    async run({ notes, world }) {
      for (const index of range(3)) expect(await notes.search(vectorOf(world * index))).toHaveLength(10);
    },
  },
  {
    name: 'searches at once, for one query and for many',
    overlapping: true,
    leak: leaks.cachingBlocks,
    leakModes,
    run: ({ notes, world }) => Promise.all(range(3).map((index) => notes.search(vectorOf(world * index)))),
  },
  {
    name: 'a filter that matches all and one that matches none',
    leak: leaks.stoppingEarly,
    leakModes,
    async run({ notes, world }) {
      const filter = allOrNone(world);
      expect(await notes.search(vectorOf(1), { filter, withVector: true })).toHaveLength([10, 0][world]);
      expect(await notes.count(filter)).toBe([250, 0][world]);
    },
  },
  {
    name: 'the same two filters, at an effort that needs no walk',
    leak: leaks.stoppingEarly,
    leakModes,
    async run({ notes, world }) {
      const options = { filter: allOrNone(world), candidates: 12, rerank: 12, beam: 12 };
      expect(await notes.search(vectorOf(1), options)).toHaveLength([10, 0][world]);
    },
  },
  {
    name: 'gets that hit and gets that miss',
    leak: leaks.skippingMisses,
    leakModes,
    async run({ notes, world }) {
      expect((await notes.get([heldIds, newIds][world](6))).filter(Boolean)).toHaveLength([6, 0][world]);
    },
  },
  {
    name: 'gets of many ids and of one id repeated',
    leak: leaks.cachingBlocks,
    leakModes,
    run: ({ notes, world }) => notes.get(world === 0 ? heldIds(6) : Array(6).fill(1), { withVector: false }),
  },
  {
    name: 'full pages and pages that run out',
    leak: leaks.skippingPadding,
    leakModes,
    async run({ notes, world }) {
      const filter = { $id: { $in: heldIds([20, 9][world]) } };
      const { next } = await notes.list({ filter, limit: 8 });
      expect((await notes.list({ filter, limit: 8, after: next })).records).toHaveLength([8, 1][world]);
    },
  },
  {
    name: 'tunings that end at the same effort',
    leak: leaks.cachingBlocks,
    leakModes,
    async run({ notes, world }) {
      expect((await notes.tune({ recall: 0.01, queries: [vectorOf(0), vectorOf(world)] })).reached).toBe(true);
    },
  },
  {
    name: 'the samples that tune draws from two data sets',
    leak: leaks.cachingBlocks,
    modes: ['graph'],
    async run({ notes }) {
      // The pair above covers the searches that follow, and these thousands would take minutes.
      const stub = vi.spyOn(Serving.prototype, 'rank').mockRejectedValue(new Error('sampled'));
      await expect(notes.tune({ recall: 0.9 })).rejects.toThrow('sampled');
      stub.mockRestore();
    },
  },
]);
