import { describe, expect, test } from 'vitest';
import { fill, idsOf, intercepting, line, points, type TestServer, testServer } from './test-server.js';

async function onLine(count: number, payloadOf?: (id: number) => object, indexes = {}) {
  const server = await testServer();
  await fill(server, line(count, payloadOf), indexes);
  return server;
}

const found = async ({ ok }: TestServer, body: object) => (await ok('POST', `${points}/query`, body)).points;
const scores = async (server: TestServer, body: object) =>
  (await found(server, body)).map(({ id, score }: never) => [id, score]);
const near = (score: number) => expect.closeTo(score, 5);

describe('prefetch', () => {
  const prefetch = [
    { query: [0, 0], limit: 3 },
    { query: [2.1, 0], limit: 2 },
  ];

  test("fuses by Qdrant's formulas", async () => {
    const server = await onLine(6);
    expect(await scores(server, { prefetch, query: { fusion: 'rrf' }, limit: 2 })).toEqual([
      [2, 0.75],
      [0, 0.5],
    ]);
    expect(await scores(server, { prefetch, query: { rrf: { k: 1, weights: [2, 0] } }, limit: 2 })).toEqual([
      [0, 2],
      [1, 1],
    ]);
    const top = 1 / 3 + 0.5 + Math.SQRT1_2 / 6;
    expect(await scores(server, { prefetch, query: { fusion: 'dbsf' }, limit: 2 })).toEqual([
      [2, near(top)],
      [0, near(2 / 3)],
    ]);
    expect(idsOf(await found(server, { prefetch, query: { fusion: 'rrf' }, score_threshold: 0.5 }))).toEqual([2, 0]);
  });

  test.each(['rrf', 'dbsf'])(
    'a plain %s is one call to the library, and agrees with the general way',
    async (fusion) => {
      const calls: string[] = [];
      const server = await testServer(
        {},
        { wrap: intercepting((name, _args, proceed) => calls.push(name) && proceed()) },
      );
      await fill(server, line(6));
      const body = { query: { fusion }, limit: 2, with_vector: true };
      const fused = await found(server, { ...body, prefetch });
      expect(calls.filter((name) => ['query', 'search', 'get'].includes(name))).toEqual(['query']);
      expect(
        await found(server, { ...body, prefetch: prefetch.map((each) => ({ ...each, score_threshold: 99 })) }),
      ).toEqual(fused);
      expect(calls).toContain('search');
    },
  );

  test('a query orders only what its prefetches found, and its filter applies to them', async () => {
    const server = await onLine(9, (id) => ({ odd: id % 2 === 1 }));
    const nested = { prefetch: { prefetch: { query: [0, 0], limit: 4 }, query: [9, 0], limit: 2 }, query: [0, 0] };
    expect(await scores(server, nested)).toEqual([
      [2, 2],
      [3, 3],
    ]);
    expect(idsOf(await found(server, { ...nested, filter: { must: { key: 'odd', match: { value: true } } } }))).toEqual(
      [5, 7],
    );
  });

  test('its limits are told', async () => {
    const { call } = await onLine(1);
    const error = async (body: object) => (await call('POST', `${points}/query`, body)).error;
    expect(await error({ prefetch: Array(65).fill({}), query: [0, 0] })).toContain('at most 64 prefetches');
    expect(await error({ prefetch: Array(6).fill({ limit: 10_000 }), query: { fusion: 'rrf' } })).toContain(
      'at most 50000',
    );
    expect(await error({ prefetch })).toContain('A query is needed');
    expect(await error({ prefetch, query: { rrf: { weights: [1] } } })).toContain('one number for each prefetch');
  });
});

describe('examples', () => {
  test('each rule scores as in Qdrant, and leaves out the points that are named', async () => {
    const server = await onLine(6);
    const best = async (query: object) => (await scores(server, { query, limit: 1 }))[0];
    expect(await best({ recommend: { positive: [1, [3, 0]], negative: [0] } })).toEqual([4, 0]);
    expect(await best({ recommend: { positive: [5], negative: [0], strategy: 'best_score' } })).toEqual([4, 0.25]);
    expect(await best({ recommend: { positive: [5], negative: [0], strategy: 'sum_scores' } })).toEqual([4, 15]);
    expect(await best({ discover: { target: [2, 0], context: [{ positive: 5, negative: 0 }] } })).toEqual([3, 1.25]);
    const context = await scores(server, { query: { context: { positive: 5, negative: 0 } } });
    expect(context).toEqual([
      [3, 0],
      [4, 0],
      [2, near(-5 / 6)],
      [1, near(-15 / 16)],
    ]);
    expect(idsOf(await server.ok('POST', `${points}/recommend`, { positive: [0], limit: 2 }))).toEqual([1, 2]);
    expect((await server.call('POST', `${points}/recommend`, { positive: [0, 70], limit: 2 })).status).toBe(404);
  });

  test('they may come from another collection', async () => {
    const server = await onLine(6);
    await server.ok('PUT', '/collections/other', { vectors: { v: { size: 2, distance: 'Dot' } } });
    await server.ok('PUT', '/collections/other/points', { points: [{ id: 4, vector: { v: [4, 0] } }] });
    expect(await scores(server, { query: 4, lookup_from: { collection: 'other', vector: 'v' }, limit: 1 })).toEqual([
      [4, 0],
    ]);
  });

  test('all of a small collection is scored, over several pages', async () => {
    const server = await onLine(1300);
    const farthest = { recommend: { negative: [[0, 0]], strategy: 'sum_scores' } };
    expect(idsOf(await found(server, { query: farthest, limit: 1300 }))).toEqual(idsOf(line(1300)).reverse());
  });
});

test('groups are found beyond a value that fills the first hits, and are looked up', async () => {
  const server = await onLine(40, (id) => ({ document: id < 30 ? 0 : [1 + (id % 2), 2.5] }));
  const body = { query: [0, 0], group_by: 'document', group_size: 2, limit: 3, with_lookup: 'c' };
  const { groups } = await server.ok('POST', `${points}/query/groups`, body);
  expect(groups.map(({ id, hits, lookup }: never) => [id, idsOf(hits), (lookup as { id: number }).id])).toEqual([
    [0, [0, 1], 0],
    [1, [30, 32], 1],
    [2, [31, 33], 2],
  ]);
});

test('a facet counts each point once for each of its values', async () => {
  const { ok } = await onLine(5, (id) => ({ shop: { tags: ['all', 'all', id % 2] } }));
  const filter = { must_not: { has_id: [0, 2] } };
  expect(await ok('POST', '/collections/c/facet', { key: 'shop.tags', filter, limit: 2 })).toEqual({
    hits: [
      { value: 'all', count: 3 },
      { value: 1, count: 2 },
    ],
  });
});

test('order_by goes by numbers or dates, and leaves out points without one', async () => {
  const values = [{ n: [5, 1], at: '2026-03-01T00:30:00+02:00' }, { n: 3, at: '2026-02-28 23:00:00' }, { n: 'x' }];
  const server = await onLine(3, (id) => values[id], { n: 'integer', at: 'datetime' });
  const scrolled = async (order_by: unknown) =>
    (await server.ok('POST', `${points}/scroll`, { order_by })).points.map(({ id, order_value }: never) => [
      id,
      order_value,
    ]);
  expect(await scrolled('n')).toEqual([
    [0, 1],
    [1, 3],
    [0, 5],
  ]);
  expect(await scrolled({ key: 'n', direction: 'desc', start_from: 4 })).toEqual([
    [1, 3],
    [0, 1],
  ]);
  expect(await scrolled('at')).toEqual([
    [0, Date.UTC(2026, 1, 28, 22, 30) * 1000],
    [1, Date.UTC(2026, 1, 28, 23) * 1000],
  ]);
  expect(idsOf(await found(server, { prefetch: { query: [1, 0], limit: 3 }, query: { order_by: 'n' } }))).toEqual([
    0, 1,
  ]);
  expect((await server.call('POST', `${points}/scroll`, { order_by: 'other' })).error).toContain('No range index');
});

test('a scroll goes in the order of ids, from any id', async () => {
  const server = await testServer();
  const uuid = '00000000-0000-0000-0000-000000000001';
  await fill(
    server,
    [uuid, 100, 9, 20].map((id) => ({ id, vector: [0, 0] })),
  );
  const page = async (body: object) => {
    const { points: rows, next_page_offset } = await server.ok('POST', `${points}/scroll`, body);
    return [idsOf(rows), next_page_offset];
  };
  expect(await page({ limit: 2 })).toEqual([[9, 20], 100]);
  expect(await page({ limit: 1, offset: 21 })).toEqual([[100], uuid]);
  expect(await page({ limit: 10_000, offset: 100 })).toEqual([[100, uuid], null]);
});

test('a random sample differs from call to call, and keeps to its filter', async () => {
  const server = await onLine(40);
  const body = { query: { sample: 'random' }, limit: 39, filter: { must_not: { has_id: [0] } } };
  const [one, other] = [idsOf(await found(server, body)), idsOf(await found(server, body))];
  expect(one).not.toEqual(other);
  expect(new Set(one)).toEqual(new Set(idsOf(line(40)).slice(1)));
});
