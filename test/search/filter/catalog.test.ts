import { afterEach, describe, expect, it, vi } from 'vitest';
import { bytesOf } from '../../../src/crypto/byte-stream.js';
import { KeyedHash } from '../../../src/crypto/keyed-hash.js';
import { limits } from '../../../src/database/api/limits.js';
import { NO_BLOCK } from '../../../src/oram/block-store.js';
import { Catalog } from '../../../src/search/filter/catalog.js';
import { checkFields, MOST_PACKED_TAGS } from '../../../src/search/filter/fields.js';
import { slotsAfter } from '../../../src/search/filter/paging.js';
import { parseFilter } from '../../../src/search/filter/parse.js';
import { PAGE_ROWS } from '../../../src/search/filter/sweep.js';
import { FIELDS, randomFilter, randomMetadata } from '../../support/filter-samples.js';
import { KEY, seededRandom } from '../../support/fixtures.js';
import { plainMatches } from '../../support/plain-database.js';

const SECRET = { key: KEY, databaseId: 'database', collectionId: 'collection' };
const PACKED = { filterFields: { labels: 'tags', others: 'tags' }, maxTags: 2, packedTags: true };

const range = (count) => Array.from({ length: count }, (_, index) => index);
const newCatalog = (slots, fields, rung = 0) => new Catalog(slots, fields, new KeyedHash(SECRET.key), rung);
const add = (catalog, slot, id, metadata?) => catalog.add(slot, catalog.hash.all([id]), 0, metadata);
const matching = async (catalog, filter) => [...(await catalog.matching(parseFilter(filter, limits)))];
const sizesOf = (catalog) => catalog.state().map(({ byteLength }) => byteLength);
const bytesIn = (catalog) => sizesOf(catalog).reduce((sum, bytes) => sum + bytes);

function restored(catalog, fields) {
  const copy = newCatalog(catalog.live.size, fields, catalog.rung);
  expect(sizesOf(copy)).toEqual(sizesOf(catalog));
  const arrays = copy.state();
  for (const [index, array] of catalog.state().entries()) bytesOf(arrays[index]).set(bytesOf(array));
  expect(copy.isSound()).toBe(true);
  return copy;
}

afterEach(() => vi.unstubAllEnvs());

describe.each([
  { backend: 'native', packedTags: false },
  { backend: 'native', packedTags: true },
  { backend: 'portable', packedTags: false },
  { backend: 'portable', packedTags: true },
])('a catalog on the $backend back end, with packedTags $packedTags', ({ backend, packedTags }) => {
  const fields = { filterFields: FIELDS, maxTags: 3, packedTags };

  it('answers as a plain database does, through churn and restores, and never grows', async () => {
    if (backend === 'portable') vi.stubEnv('ONYX_BACKEND', backend);
    const random = seededRandom('catalog');
    const records = new Array(100).fill(undefined);
    let catalog = newCatalog(100, fields);
    for (let round = 0; round < 300; round++) {
      for (let step = 0; step < 40; step++) {
        const record = { id: `r${random.below(130)}`, metadata: randomMetadata(random) };
        const [old] = catalog.slotsOf(catalog.hash.all([record.id]));
        expect(old === NO_BLOCK ? -1 : old).toBe(records.findIndex((each) => each?.id === record.id));
        const slot = old === NO_BLOCK ? random.below(100) : old;
        records[slot] = random.below(10) === 0 ? undefined : record;
        if (records[slot] && slot === old) catalog.setFields(slot, record.metadata);
        else catalog.remove(slot);
        if (records[slot] && slot !== old) add(catalog, slot, record.id, record.metadata);
      }
      if (round % 50 === 0) catalog = restored(catalog, fields);
      const filter = randomFilter(random);
      const wanted = range(100).filter((slot) => records[slot] && plainMatches(records[slot], filter));
      expect(await matching(catalog, filter), JSON.stringify(filter)).toEqual(wanted);
    }
    expect(bytesIn(catalog)).toBe(Catalog.bytesFor(100, fields));
  });

  it('matches across pages', async () => {
    if (backend === 'portable') vi.stubEnv('ONYX_BACKEND', backend);
    const slots = [0, PAGE_ROWS - 1, PAGE_ROWS, 2 * PAGE_ROWS + 4];
    const catalog = newCatalog(2 * PAGE_ROWS + 5, fields);
    for (const slot of slots) add(catalog, slot, `r${slot}`, { user: slot, labels: ['a', slot], info: { size: slot } });
    const many = [...range(3000).map((index) => -1 - index), ...slots.slice(1)];
    for (const field of ['user', 'labels', 'info.size']) {
      expect(await matching(catalog, { [field]: slots[3] })).toEqual([slots[3]]);
      expect(await matching(catalog, { [field]: { $in: many } })).toEqual(slots.slice(1));
    }
    expect(await matching(catalog, { labels: ['a', PAGE_ROWS] })).toEqual([PAGE_ROWS]);
    expect(await matching(catalog, { 'info.size': { $gt: 0, $lt: slots[3] } })).toEqual(slots.slice(1, 3));
  });
});

describe('packed tags', () => {
  it('have sizes that follow from the rung alone, and cost what is stored', () => {
    const [few, many] = [newCatalog(5000, PACKED), newCatalog(5000, PACKED)];
    add(few, 0, 'a', { others: range(2049) });
    for (const slot of range(2048)) add(many, slot, `r${slot}`, { labels: ['x', slot] });
    expect([few.rung, many.rung]).toEqual([2, 2]);
    expect(sizesOf(few)).toEqual(sizesOf(many));
    expect(bytesIn(few)).toBe(Catalog.bytesFor(5000, PACKED, 2));
    expect(Catalog.bytesFor(5e6, { ...PACKED, maxTags: 256 })).toBeLessThan(150e6);
  });

  it('take the longest list, keep fields apart, and reuse the rows that are freed', async () => {
    let catalog = newCatalog(10, PACKED);
    const longest = range(MOST_PACKED_TAGS);
    add(catalog, 1, 'a', { others: [7, -1] });
    add(catalog, 2, 'b', { labels: longest });
    add(catalog, 3, 'c', { labels: range(5000) });
    catalog = restored(catalog, PACKED);
    expect(await matching(catalog, { labels: 7 })).toEqual([2, 3]);
    expect(await matching(catalog, { others: 7 })).toEqual([1]);
    expect(await matching(catalog, { labels: longest })).toEqual([2]);
    const { rung } = catalog;
    catalog.remove(2);
    add(catalog, 4, 'd', { labels: longest });
    expect(await matching(catalog, { labels: MOST_PACKED_TAGS - 1 })).toEqual([4]);
    expect(catalog.rung).toBe(rung);
  });

  it('are refused only past their own limit', () => {
    const check = (fields, count) => () => checkFields(fields, { labels: range(count) }, () => 'The record');
    expect(check(PACKED, MOST_PACKED_TAGS)).not.toThrow();
    expect(check(PACKED, MOST_PACKED_TAGS + 1)).toThrow('a list holds at most 65000');
    expect(check({ ...PACKED, packedTags: false }, 3)).toThrow('maxTags is 2');
  });
});

it('tells neighbouring numbers apart at the ends of a range', async () => {
  const sizes = [-Number.MAX_VALUE, -1, -Number.MIN_VALUE, -0, Number.MIN_VALUE, 1, 1 + 2 ** -52, Number.MAX_VALUE];
  const catalog = newCatalog(64, { filterFields: { size: 'number' }, maxTags: 1 });
  for (const [slot, size] of sizes.entries()) add(catalog, slot, `r${slot}`, { size });
  for (const limit of [...sizes, 0]) {
    for (const operator of ['$gt', '$gte', '$lt', '$lte', '$eq']) {
      const filter = { size: { [operator]: limit } };
      const wanted = range(sizes.length).filter((slot) => plainMatches({ metadata: { size: sizes[slot] } }, filter));
      expect(await matching(catalog, filter)).toEqual(wanted);
    }
  }
});

it('gives the event loop turns during a long filter or listing, and none during a small one', async () => {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => (now += 10));
  const pauses = async (work) => {
    let paused = false;
    await new Promise(setImmediate);
    setImmediate(() => (paused = true));
    await work();
    return paused;
  };
  const fields = { filterFields: FIELDS, maxTags: 1 };
  const [small, large] = [newCatalog(5000, fields), newCatalog(4 * PAGE_ROWS, fields)];
  for (const filter of [{ user: 'ann' }, { when: { $gt: '2020-01-01' } }]) {
    expect(await pauses(() => matching(large, filter))).toBe(true);
    expect(await pauses(() => matching(small, filter))).toBe(false);
  }
  expect(await pauses(() => matching(small, { $id: { $in: range(5000) } }))).toBe(true);
  expect(await pauses(() => slotsAfter(large.ids.hashes, large.live, undefined, 10))).toBe(true);
  clock.mockRestore();
});
