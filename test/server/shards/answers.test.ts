// A router over three shards must answer as one server does. `npm run test:shards` tries every kind of request.
import { expect, test } from 'vitest';
import { seededRandom } from '../../support/fixtures.js';
import { FULL_SIZE } from '../../support/modes.js';
import { morePairs, pairs } from '../request-pairs.js';
import { padded, points, testServer } from '../test-server.js';
import { testCluster } from './cluster.js';

const named = {
  vectors: { '': { size: 2, distance: 'Euclid' }, other: { size: 2, distance: 'Manhattan' } },
  sparse_vectors: { words: { modifier: 'idf' } },
};

/** No two points tie, in any ranking. */
function pointsOf(count: number, isPlain: boolean, first = 0) {
  const random = seededRandom(`points ${first}`);
  const number = () => random.below(1_000_000) / 1000;
  return Array.from({ length: count }, (_, index) => {
    const id = first + index;
    const vector = [number(), number()];
    const words = { indices: [1, 2 + (id % 5), 10 + (id % 17)], values: [number(), number(), number()] };
    const payload = {
      user: id % 3 ? 'all' : 'some',
      n: (id * 7919) % 10_007,
      tag: `t${id % 7}`,
      long: id === 5 ? 'x'.repeat(300) : 'a',
    };
    return { id, payload, vector: isPlain ? vector : { '': vector, other: [number(), number()], words } };
  });
}

const rounded = (value: unknown) =>
  JSON.parse(JSON.stringify(value ?? null), (key, inner) =>
    key === 'score' ? expect.closeTo(inner, Math.abs(inner) > 10 ? 1 : 4) : inner,
  );

async function twins(isPlain: boolean) {
  const options = {
    ...(isPlain ? padded : { newCollections: { recordLayout: 'packed', maxRecordBytes: 1024 } as const }),
    maxFilterUpdates: 30,
  };
  const [single, cluster] = [await testServer(options), await testCluster(3, options)];
  const same = async (method: string, path: string, body?: object) => {
    const { pathname } = new URL(path.startsWith('/collections') ? path : points + path, single.url);
    const [expected, given] = [await single.call(method, pathname, body), await cluster.call(method, pathname, body)];
    const about = `${method} ${path} ${JSON.stringify(body)?.slice(0, 300)}`;
    expect({ status: given.status, error: given.error, result: given.result ?? null }, about).toEqual({
      status: expected.status,
      error: expected.error,
      result: rounded(expected.result),
    });
    return given;
  };
  await same('PUT', '/collections/c', isPlain ? { vectors: named.vectors[''] } : named);
  await same('PUT', '/../index', { field_name: 'user', field_schema: 'keyword' });
  await same('PUT', '/../index', { field_name: 'n', field_schema: 'integer' });
  const everything = { limit: 1000, with_vector: true, ...(isPlain && { order_by: 'n' }) };
  return { single, cluster, same, sameContents: () => same('POST', '/scroll', everything) };
}

test('every kind of request gets the same answer, and leaves the same points', async () => {
  const { same, sameContents, cluster } = await twins(false);
  await same('PUT', '', { points: pointsOf(60, false) });
  for (const ids of await cluster.holdings()) expect(ids.length).toBeGreaterThan(10);
  const all = Object.entries({ ...pairs, ...morePairs });
  for (const [name, [method, path, ...bodies]] of all.filter((_, index) => FULL_SIZE || index % 4 === 0)) {
    // These draw at random, or rank points that tie.
    if (/random|fusion/.test(name)) continue;
    const isWrite = method === 'PUT' || /delete|payload|^\/batch/.test(path);
    for (const body of bodies) {
      await same(method, path, body);
      if (!isWrite) continue;
      await sameContents();
      await same('POST', '/delete', { points: [70] });
      await same('PUT', '', { points: pointsOf(60, false) });
    }
  }
  await same('GET', '/collections/c');
});

test('rankings are fused, and words weighed, over all shards and not in each', async () => {
  const { same, cluster } = await twins(false);
  await same('PUT', '', { points: pointsOf(300, false) });
  const words = { query: { indices: [3, 11, 12], values: [1, 2, 0.5] }, using: 'words', limit: 20 };
  expect((await same('POST', '/query', words)).result.points).toHaveLength(20);
  const prefetch = [{ query: [500, 500], limit: 20 }, words];
  await same('POST', '/query', { prefetch, query: { fusion: 'dbsf' } });
  await same('POST', '/query', { prefetch, query: { rrf: { weights: [1, 1.37] } } });
  await same('POST', '/query', { query: { recommend: { positive: [1, 2], strategy: 'best_score' } }, using: 'other' });
  await same('POST', '/query/groups', { query: [0, 0], group_by: 'tag', limit: 4 });
  await same('POST', '/../facet', { key: 'tag', limit: 3 });
  await same('POST', '/scroll', { order_by: { key: 'n', direction: 'desc', start_from: 5000 }, limit: 25 });
  await same('POST', '/scroll', { offset: 97, limit: 25 });
  const { points: sample } = await cluster.ok('POST', `${points}/query`, { query: { sample: 'random' }, limit: 300 });
  expect(new Set(sample.map(({ id }) => id)).size).toBe(300);
  await same('PUT', '', { points: pointsOf(300, false, 300) });
  expect(await cluster.call('POST', '/collections/c/facet', { key: 'n' })).toMatchObject({
    status: 400,
    error: expect.stringMatching(/do not settle/),
  });
  await same('POST', '/../facet', { key: 'n', limit: 200 });
});

test('repeats of an id in a large batch apply in turn, and a point without its vector is not found by it', async () => {
  const { same, sameContents } = await twins(false);
  const many = pointsOf(400, false);
  await same('PUT', '', { points: [...many, ...Array(300).fill({ ...many[0], payload: { n: 1 } })] });
  const changes = [{ other: [1, 1] }, { '': [2, 2] }, { words: { indices: [9], values: [1] } }, { other: [3, 3] }];
  await same('PUT', '/vectors', { points: changes.map((vector) => ({ id: 1, vector })) });
  await same('PUT', '', { update_mode: 'update_only', points: [2, 3, 4].map((id) => ({ ...many[id], id: 2 })) });
  await same('POST', '/payload', { points: Array(300).fill(3), payload: { a: [1] } });
  await same('POST', '', { ids: [...Array(300).fill(3), 999, 4] });
  await sameContents();
  await same('PUT', '/collections/one', { vectors: named.vectors[''] });
  await same('PUT', '/collections/one/points', { points: [...pointsOf(9, true), { id: 9, vector: {} }] });
  await same('POST', '/collections/one/points/vectors/delete', { points: [1], vector: [''] });
  expect((await same('POST', '/collections/one/points/query', { query: [0, 0], limit: 8 })).result.points).toHaveLength(
    8,
  );
});

test('a padded collection is scrolled by cursors, each point once; a limit on matches counts all shards', async () => {
  const { same, sameContents, cluster } = await twins(true);
  await same('PUT', '', { points: pointsOf(120, true) });
  const seen = [];
  for (let offset: unknown; offset !== null; ) {
    const page = await cluster.ok('POST', `${points}/scroll`, { limit: 11, offset });
    seen.push(...page.points.map(({ id }) => id));
    offset = page.next_page_offset;
  }
  expect(seen.sort((one, other) => one - other)).toEqual([...Array(120).keys()]);
  const some = { must: { key: 'user', match: { value: 'some' } } };
  expect((await same('POST', '/payload', { filter: some, payload: { a: 1 } })).error).toMatch(/more than 30 points/);
  expect(
    (await same('PUT', '', { points: [...pointsOf(20, true, 200), { id: 1, vector: [0, 0], payload: { n: 'no' } }] }))
      .status,
  ).toBe(400);
  await sameContents();
  await same('POST', '/delete', { filter: some });
  await sameContents();
});
