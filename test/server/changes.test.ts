import { describe, expect, test } from 'vitest';
import { fill, idsOf, line, points, testServer } from './test-server.js';

async function withPayloads(payloads: object[], options = {}) {
  const server = await testServer(options);
  await fill(
    server,
    line(payloads.length, (id) => payloads[id]),
  );
  const stored = async () =>
    (await server.ok('POST', `${points}/scroll`, {})).points.map(({ payload }: never) => payload);
  return { ...server, stored };
}

const below = (lt: number) => ({ must: { key: 'n', range: { lt } } });

test('keys are set and removed below the top level', async () => {
  const { ok, stored } = await withPayloads([{ a: [{ b: 1 }, { b: 2, c: 3 }], 'x.y': 1, x: { y: 2 } }]);
  await ok('POST', `${points}/payload`, { points: [0], key: 'a[]', payload: { d: 4, c: null } });
  await ok('POST', `${points}/payload`, { points: [0], key: '__proto__.deep', payload: { e: 5 } });
  await ok('POST', `${points}/payload/delete`, { points: [0], keys: ['a[0].b', '"x.y"'] });
  expect(JSON.stringify(await stored())).toBe(
    '[{"a":[{"d":4},{"b":2,"d":4}],"x":{"y":2},"__proto__":{"deep":{"e":5}}}]',
  );
});

test('nested changes that arrive together are all kept', async () => {
  const { ok, stored } = await withPayloads([{}]);
  await Promise.all(
    [1, 2, 3].map((n) => ok('POST', `${points}/payload`, { points: [0], key: 'a', payload: { [n]: n } })),
  );
  expect(await stored()).toEqual([{ a: { 1: 1, 2: 2, 3: 3 } }]);
});

test('a change by a filter applies to all its matches, or to none if they are over the limit', async () => {
  const { ok, call, stored } = await withPayloads([{ n: 0 }, { n: 1 }, { n: 2 }], { maxFilterUpdates: 2 });
  await ok('POST', `${points}/payload`, { filter: below(2), payload: { seen: true } });
  for (const [path, body] of [
    ['/payload/clear', {}],
    ['/vectors/delete', { vector: [''] }],
  ] as const) {
    expect((await call('POST', points + path, { filter: below(3), ...body })).error).toContain('--max-filter-updates');
  }
  expect(await stored()).toEqual([{ n: 0, seen: true }, { n: 1, seen: true }, { n: 2 }]);
  expect((await ok('POST', `${points}/query`, { query: [0, 0] })).points).toHaveLength(3);
});

test.each([
  [{ update_mode: 'insert_only' }, [0, 1, 9]],
  [{ update_mode: 'update_only' }, [9, 9]],
  [{ update_filter: below(1) }, [9, 1, 9]],
  [{ update_mode: 'update_only', update_filter: below(1) }, [9, 1]],
])('an upsert under %j', async (condition, expected) => {
  const { ok, stored } = await withPayloads([{ n: 0 }, { n: 1 }]);
  await ok('PUT', points, { points: line(3, () => ({ n: 9 })), ...condition });
  expect(await stored()).toEqual(expected.map((n) => ({ n })));
});

test('of conditional writes that race, exactly one wins', async () => {
  const { ok, stored } = await withPayloads([{ n: 0 }]);
  const add = (by: number) =>
    ok('PUT', points, { points: [{ id: 0, vector: [0, 0], payload: { n: 1, by } }], update_filter: below(1) }).then(
      stored,
    );
  const seen = await Promise.all([1, 2, 3, 4].map(add));
  expect(new Set(seen.map(([{ by }]) => by)).size).toBe(1);
});

test('a batch is checked whole before it begins, runs in order, and goes on after a missing point', async () => {
  const { ok, call, stored } = await withPayloads([{ n: 0 }]);
  const operations = [
    { upsert: { points: [{ id: 1, vector: [1, 1], payload: { n: 1 } }] } },
    { set_payload: { points: [1], payload: { m: 2 } } },
    { delete: { points: [0] } },
  ];
  expect((await call('POST', `${points}/batch`, { operations: [...operations, { delete: {} }] })).status).toBe(400);
  expect(await stored()).toEqual([{ n: 0 }]);
  expect(await ok('POST', `${points}/batch`, { operations })).toHaveLength(3);
  expect(await stored()).toEqual([{ n: 1, m: 2 }]);
  const clearing = [70, 1].map((id) => ({ clear_payload: { points: [id] } }));
  expect((await call('POST', `${points}/batch`, { operations: clearing })).status).toBe(404);
  expect(await stored()).toEqual([{}]);
});

describe('aliases', () => {
  const create = (alias_name: string, collection_name: string) => ({ create_alias: { alias_name, collection_name } });

  test('they switch as one commit, outlast a restart, and go with their collection', async () => {
    const first = await withPayloads([{}]);
    await first.ok('PUT', '/collections/d', { vectors: { size: 2, distance: 'Dot' } });
    await first.ok('POST', '/collections/aliases', { actions: [create('live', 'd'), create('brief', 'd')] });
    const rename = { rename_alias: { old_alias_name: 'live', new_alias_name: 'old' } };
    expect(
      (await first.call('POST', '/collections/aliases', { actions: [rename, create('live', 'none')] })).status,
    ).toBe(404);
    await first.ok('POST', '/collections/aliases', {
      actions: [rename, create('live', 'c'), { delete_alias: { alias_name: 'brief' } }],
    });
    await first.stop();
    const { ok } = await testServer({}, first);
    expect(idsOf((await ok('POST', '/collections/live/points/scroll', {})).points)).toEqual([0]);
    expect(await ok('GET', '/collections/d/aliases')).toEqual({
      aliases: [{ alias_name: 'old', collection_name: 'd' }],
    });
    await ok('DELETE', '/collections/d');
    await ok('PUT', '/collections/d', { vectors: { size: 2, distance: 'Dot' } });
    expect(await ok('GET', '/aliases')).toEqual({ aliases: [{ alias_name: 'live', collection_name: 'c' }] });
  });

  test('they share no name with a collection, and their own store is out of reach', async () => {
    const { ok, call } = await withPayloads([]);
    await ok('POST', '/collections/aliases', { actions: [create('live', 'c')] });
    expect((await call('POST', '/collections/aliases', { actions: [create('c', 'c')] })).status).toBe(409);
    expect((await call('PUT', '/collections/live', { vectors: { size: 2, distance: 'Dot' } })).status).toBe(400);
    expect(await ok('GET', '/collections')).toEqual({ collections: [{ name: 'c' }] });
    expect((await call('GET', '/collections/onyx:aliases')).status).toBe(404);
    expect(await ok('DELETE', '/collections/onyx:aliases')).toBe(false);
  });
});
