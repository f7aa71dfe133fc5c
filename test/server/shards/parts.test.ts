import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chunkBytes, encode, evenChunks, readMessages, withPadding } from '../../../src/server/calls/message.js';
import { mergeFacets } from '../../../src/server/shards/facets.js';
import { lastOf, Placement, rowsPerShard } from '../../../src/server/shards/placement.js';

/** The base-2 logarithm of the chance that one of `shards` gets at least `load` of `rows`, by the binomial itself. */
function overflowBits(rows: number, shards: number, load: number) {
  let [logTerm, total] = [rows * Math.log1p(-1 / shards), 0];
  for (let count = 1; count <= rows; count++) {
    logTerm += Math.log((rows - count + 1) / count / (shards - 1));
    if (count >= load) total += Math.exp(logTerm);
  }
  return Math.log2(shards * total);
}

test('a shard is sent the whole batch, or so many rows that more would be negligible', () => {
  for (const shards of [2, 4, 16, 256]) {
    for (const rows of [1, 10, 100, 1000, 10_000]) {
      const size = rowsPerShard(rows, shards);
      if (size !== rows) expect(overflowBits(rows, shards, size)).toBeLessThan(-80);
      const grouped = rowsPerShard(8 * rows, shards, 8);
      if (grouped !== 8 * rows) expect(overflowBits(rows, shards, grouped / 8)).toBeLessThan(-80);
    }
  }
  expect([0, 1, 100, 1000, 10_000].map((rows) => rowsPerShard(rows, 4))).toMatchInlineSnapshot(`
    [
      0,
      1,
      96,
      437,
      3052,
    ]
  `);
  expect([0, 1, 100, 1000, 10_000].map((rows) => rowsPerShard(rows, 16))).toMatchInlineSnapshot(`
    [
      0,
      1,
      50,
      166,
      914,
    ]
  `);
  expect(rowsPerShard(1000, 1)).toBe(1000);
});

test('ids spread evenly and by the key, the records of a point stay together, and a crafted batch is refused', () => {
  const [placement, other] = ['one0', 'two0'].map((key) => new Placement(key, 4, 2));
  const ids = Array.from({ length: 4000 }, (_, id) => String(id));
  const { parts } = placement.deal(ids, String, lastOf);
  for (const { length } of parts) expect(Math.abs(length - 1000)).toBeLessThan(120);
  expect(ids.filter((id) => placement.shardOf(id) === other.shardOf(id)).length).toBeLessThan(1200);
  expect(ids.every((id) => placement.shardOf(`${id}#1`) === placement.shardOf(id))).toBe(true);
  expect(placement.deal(Array(4000).fill('7'), String, lastOf).size).toBe(placement.deal(ids, String, lastOf).size);
  expect(() => placement.deal(parts[0], String, lastOf)).toThrow(/Split the batch/);
});

test('merged facets are exact or withheld, and are never withheld if every shard has given all', () => {
  const counts = fc.array(fc.array(fc.nat(30), { maxLength: 12 }), { minLength: 1, maxLength: 4 });
  const ranked = (tallies: number[]) =>
    tallies
      .map((count, value) => ({ value, count }))
      .filter(({ count }) => count > 0)
      .sort((one, other) => other.count - one.count || one.value - other.value);
  let settledByPart = 0;
  const property = fc.property(counts, fc.integer({ min: 1, max: 3 }), fc.nat(10), (shards, limit, more) => {
    const depth = limit + more;
    const lists = shards.map((tallies) => ranked(tallies).slice(0, depth));
    const totals = Array.from({ length: 12 }, (_, value) => shards.reduce((sum, own) => sum + (own[value] ?? 0), 0));
    const merged = mergeFacets(lists, depth, limit);
    const isWhole = lists.every(({ length }) => length < depth);
    if (merged || isWhole) expect(merged).toEqual(ranked(totals).slice(0, limit));
    settledByPart += Number(merged !== undefined && !isWhole);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(settledByPart).toBeGreaterThan(50);
});

async function all<Item>(items: AsyncIterable<Item>) {
  const list: Item[] = [];
  for await (const item of items) list.push(item);
  return list;
}

test("a message's chunks do not show where its padding begins, and one that is cut short is refused", async () => {
  const messageOf = (bytes: number) => ({
    head: { a: 1 },
    rows: [{ body: Buffer.alloc(bytes, 7), vector: Float32Array.of(1.5), score: -Infinity }],
  });
  for (const bytes of [0, 300_000, 599_000]) {
    const chunks = await all(evenChunks(withPadding(encode(messageOf(bytes)), 600_000)));
    expect(chunks.map(({ length }) => length)).toEqual([chunkBytes, chunkBytes, 600_000 - 2 * chunkBytes]);
    const [{ head, rows }] = await all(readMessages(chunks, 600_000));
    expect({ head, rows: [{ ...rows[0], body: rows[0].body.equals(messageOf(bytes).rows[0].body) }] }).toEqual({
      head: { a: 1 },
      rows: [{ ...messageOf(bytes).rows[0], body: true }],
    });
  }
  const bytes = Buffer.concat([...withPadding(encode(messageOf(3)), 80)]);
  expect(
    await all(
      readMessages(
        [...bytes, ...bytes].map((byte) => Buffer.of(byte)),
        80,
      ),
    ),
  ).toHaveLength(2);
  for (let end = 1; end < bytes.length; end++) {
    await expect(all(readMessages([bytes.subarray(0, end)], 80))).rejects.toThrow(/cut short/);
  }
});
