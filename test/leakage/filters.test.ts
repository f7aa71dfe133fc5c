import { expect } from 'vitest';
import { Serving } from '../../src/database/serving/serving.js';
import { Outlines } from '../../src/search/filter/outlines/outlines.js';
import * as refusals from '../../src/search/filter/refusals.js';
import { expectRefusal } from '../support/fixtures.js';
import * as leaks from './leaks.js';
import { testPairs } from './pairs.js';
import { heldIds, prepareWorlds, vectorOf } from './worlds.js';

const modes = ['cells'];
prepareWorlds(modes);

/** Gives twelve records of each world other metadata, and turns `autoFilter` on. */
async function prepare({ notes, world }, ...metadataOf) {
  await notes.configure({ autoFilter: true });
  await notes.update(heldIds(12).map((id, index) => ({ id, text: '', metadata: metadataOf[world](index) })));
}

const manyOrOne = (place) =>
  prepare(
    place,
    (index) => ({ f: index }),
    () => ({ f: 'f'.repeat(300) }),
  );

function unpaddedOutlines() {
  leaks.wrap(Outlines.prototype, 'write', async function (_, sink) {
    await this.shelves.write(sink);
  });
}

function refusingAtOnce() {
  leaks.wrap(refusals, 'matchingOrRefusal', async (_, catalog, condition) => ({
    matches: await catalog.matching(condition),
  }));
}

function stoppingWhenNoGroupIsLeft() {
  const none = { slots: new Uint32Array(), distances: new Float64Array(), vectors: new Uint8Array() };
  leaks.wrap(Serving.prototype, 'rank', (rank, query, allowed) => (allowed.count() > 0 ? rank(query, allowed) : none));
}

/** In world 1 the call meets a long string, and is refused. */
const answeredOrRefused = (name, call) => ({
  name: `${name} by text that is answered, and one that is refused`,
  leak: refusingAtOnce,
  modes,
  async run(place) {
    await manyOrOne(place);
    const made = call(place.notes, { f: { $contains: 'f' } });
    await (place.world === 0 ? made : expectRefusal(made, 'INVALID_ARGUMENT'));
  },
});

testPairs([
  {
    name: 'little metadata and much, on one rung, and filters on a path that is there and one that is not',
    leak: unpaddedOutlines,
    modes,
    async run(place) {
      await prepare(
        place,
        () => ({}),
        (index) => ({ [`key ${index}`]: ['a', 'b', { c: index }] }),
      );
      expect(await place.notes.search(vectorOf(1), { filter: { 'key 3.c': 3 } })).toHaveLength(place.world);
    },
  },
  answeredOrRefused('a search', (notes, filter) => notes.search(vectorOf(1), { filter })),
  answeredOrRefused('each other read', async (notes, filter) => {
    const outcomes = [];
    for (const read of [
      () => notes.list({ filter, limit: 3 }),
      () => notes.facets('f', { filter, limit: 3 }),
      () => notes.searchGroups(vectorOf(1), { filter, groupBy: 'f', groups: 1 }),
      () => notes.query({ rankings: [{ vector: vectorOf(1), filter }] }),
    ])
      outcomes.push(...(await Promise.allSettled([read()])));
    expect(new Set(outcomes.map(({ status }) => status)).size).toBe(1);
    if (outcomes[0].reason) throw outcomes[0].reason;
  }),
  answeredOrRefused('a delete', (notes, filter) => notes.deleteWhere(filter)),
  {
    name: 'ordered pages that are full and that are empty',
    leak: leaks.skippingPadding,
    modes,
    async run(place) {
      await manyOrOne(place);
      for (const orderBy of [
        { field: 'f', from: 0 },
        { field: '$id', from: [0, 999][place.world] },
      ])
        expect((await place.notes.list({ orderBy, limit: 5 })).records).toHaveLength([5, 0][place.world]);
    },
  },
  {
    name: 'facets of many values and of one',
    leak: leaks.skippingPadding,
    modes,
    async run(place) {
      await manyOrOne(place);
      expect(await place.notes.facets('f', { limit: 5 })).toHaveLength([5, 1][place.world]);
    },
  },
  {
    name: 'many groups and one',
    leak: stoppingWhenNoGroupIsLeft,
    modes,
    async run(place) {
      await manyOrOne(place);
      expect(await place.notes.searchGroups(vectorOf(1), { groupBy: 'f', groups: 3 })).toHaveLength(
        [3, 1][place.world],
      );
    },
  },
  ...[{ text: 'new' }, { vector: vectorOf(2) }].map((change) => ({
    name: `an updateWhere of the ${Object.keys(change)} that fills its limit, and one that has too many matches`,
    leak: leaks.skippingPadding,
    modes,
    async run({ notes, world }) {
      const call = notes.updateWhere({ $id: { $in: heldIds(4 + world) } }, change, { limit: 4 });
      if (world === 0) expect(await call).toBe(4);
      else await expectRefusal(call, 'TOO_LARGE');
    },
  })),
]);
