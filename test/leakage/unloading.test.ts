// The host sees which collections leave memory. Here `memory` has room for two, but not if one of them rises by a rung.

import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Breather } from '../../src/breather.js';
import { Current } from '../../src/database/engine/current.js';
import { Resident } from '../../src/database/serving/resident.js';
import { Scanner } from '../../src/database/stored/scanner.js';
import { Merge } from '../../src/search/text/merge.js';
import { TermIndexes } from '../../src/search/text/term-indexes.js';
import { recordsOf, SETTINGS } from '../durability/world.js';
import { wrap } from './leaks.js';
import { smallViews } from './small-pairs.js';

afterEach(() => vi.restoreAllMocks());

function measuringAtAnyMoment() {
  wrap(TermIndexes.prototype, 'settle', async function () {
    void this.tidy();
    await this.catchUp();
  });
  wrap(Current.prototype, 'rungs', function (rungs) {
    const { terms, catalog } = this.loaded?.serving.resident ?? {};
    return terms && { ...rungs(), postings: terms.rung, outlines: catalog.outlines?.rung };
  });
}

/** Fills a collection, changes it while another is idle, and then uses the other, which loads again if it has left. */
function viewsOf({ settings, records, change }) {
  return smallViews(async ({ world, open }) => {
    const first = await open();
    await (await first.createCollection('other', SETTINGS)).count();
    const filled = await first.createCollection('notes', { ...SETTINGS, ...settings });
    await filled.upsert(records(world));
    await filled.count();
    const memory = (await first.info()).memory.usedBytes + 8000;
    await first.close();
    const database = await open({ memory });
    const [other, notes] = [await database.collection('other'), await database.collection('notes')];
    await other.count();
    await notes.count();
    await change(notes, world);
    await other.count();
    await database.close();
  });
}

/** With 1,000 words each, their index takes over half of the lowest rung. */
const texts = (words, first = 0) =>
  recordsOf(first, 10).map((record) => ({
    ...record,
    text: Array.from({ length: words }, (_, word) => `${record.id.slice(3)}x${word}`).join(' '),
  }));

const withMetadata = (isLarge) => recordsOf(0, 256).map((one, row) => ({ ...one, metadata: metadataOf(isLarge(row)) }));
const metadataOf = (isLarge) => ({ note: 'n'.repeat(isLarge ? 180 : 1) });

const PAIRS = {
  'texts that replace long ones and short ones, so that only one index is too large until it is merged': {
    settings: { textIndex: true, maxRecordBytes: 8192, capacity: 64 },
    records: (world) => texts([1000, 1][world]),
    async change(notes, world) {
      if (world === 0) wrap(Merge.prototype, 'lists', (lists, breather) => sleep(20).then(() => lists(breather)));
      await notes.upsert(texts(1000));
    },
  },
  'updates whose metadata grows and then shrinks, or the reverse, while another call ends half way through': {
    settings: { autoFilter: true, maxRecordBytes: 256, capacity: 256 },
    records: (world) => withMetadata((row) => row < 128 === (world === 0)),
    async change(notes, world) {
      let [reach, pause] = [];
      const halfWay = new Promise((resolve) => {
        reach = resolve;
      });
      vi.spyOn(Scanner.prototype, 'close').mockImplementationOnce(async function () {
        await halfWay;
        return this.close();
      });
      const verified = notes.verify();
      const breathe = vi.spyOn(Breather.prototype, 'breathe').mockImplementation(() => pause);
      vi.spyOn(Resident.prototype, 'takeRecords').mockImplementationOnce(function (group) {
        this.takeRecords(group);
        pause = verified;
        reach();
      });
      const changed = withMetadata((row) => row < 128 !== (world === 0));
      await notes.update(changed.map(({ id, metadata }) => ({ id, metadata })));
      breathe.mockRestore();
    },
  },
};

describe.each(Object.keys(PAIRS))('%s', (name) => {
  test('look the same', async () => {
    const [first, second] = await viewsOf(PAIRS[name]);
    expect(first).toEqual(second);
  });

  test('are told apart under measuringAtAnyMoment', async () => {
    measuringAtAnyMoment();
    const [first, second] = await viewsOf(PAIRS[name]);
    expect(first).not.toEqual(second);
  });
});

test('an index that does reach a higher rung makes the other collection leave, by the end of that write', async () => {
  const [staying, leaving] = await viewsOf({
    ...Object.values(PAIRS)[0],
    records: () => texts(1000),
    change: (notes, world) => notes.upsert(texts(1000, 10 * world)),
  });
  expect(leaving.vault.length).toBeGreaterThan(staying.vault.length);
});
