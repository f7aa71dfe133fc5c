import { expect, test } from 'vitest';
import { routes } from '../../src/server/routes/index.js';
import { morePairs, pairs, query, words } from './request-pairs.js';
import { fill, intercepting, line, padded, points, type TestServer, testServer } from './test-server.js';

interface Kind {
  /** A padded collection with one vector and declared fields. */
  plain?: boolean;
  /** The server is told that the collection is large, and so takes the ways that it would take on disk. */
  large?: boolean;
}

async function addPoints({ ok }: TestServer, { plain }: Kind) {
  const rows = line(8, (n) => ({ user: 'all', n, long: 'x'.repeat(300) }));
  const withOthers = rows.map((row) => ({ ...row, vector: { '': row.vector, other: row.vector, words: words(1) } }));
  await ok('PUT', points, { points: plain ? rows : withOthers });
}

/** Gives what the host gets from a request: the library calls' public sizes, the disk trace, the log and the counters. */
async function observer(kind: Kind) {
  const calls: object[] = [];
  const wrap = intercepting(async (name, args: Record<string, unknown>[], proceed) => {
    const { k, limit, withVector, rankings } = args.at(-1) ?? {};
    const [first] = args;
    const size = Array.isArray(first)
      ? [first.length, name === 'update' && first.some(({ vector }) => vector)]
      : undefined;
    const depths = (rankings as { k: number; vector?: unknown }[] | undefined)?.map((each) => each.vector && each.k);
    calls.push({ name, size, k, limit, withVector, depths });
    return name === 'info' && kind.large ? { ...((await proceed()) as object), mode: 'graph' } : proceed();
  });
  const server = await testServer({ ...(kind.plain && padded), maxFilterUpdates: 4 }, { wrap });
  const vectors = { '': { size: 2, distance: 'Euclid' }, other: { size: 2, distance: 'Manhattan' } };
  if (kind.plain) await fill(server, [], { user: 'keyword' });
  else await server.ok('PUT', '/collections/c', { vectors, sparse_vectors: { words: {} } });
  await server.ok('PUT', '/collections/c/index', { field_name: 'n', field_schema: 'integer' });
  // With room to spare, no upkeep starts in the background, where its requests would mingle with these.
  await server.ok('PATCH', '/onyx/collections/c', { capacity: kind.plain ? 200 : 2000 });
  let isIntact = false;
  return async (method: string, path: string, body?: object) => {
    if (!isIntact) await addPoints(server, kind);
    isIntact = !routes.some(
      (route) => route.access !== 'read' && route.method === method && route.path.endsWith(`points${path}`),
    );
    for (const list of [calls, server.io, server.logs]) list.length = 0;
    const { status, error } = await server.call(method, new URL(points + path, server.url).pathname, body);
    expect(status === 200 || /Not found|--max-filter-updates|text index/.test(error ?? ''), error).toBe(true);
    const logs = server.logs.map((text) => ({ ...JSON.parse(text), time: 0 }));
    const io = server.io.map(({ op, offset, length }) => ({ op, offset, length }));
    const counters = (await server.call('GET', '/metrics')).text.match(/^onyx_(requests|refusals|warnings)_total.*/gm);
    return { calls: [...calls], io, logs, counters };
  };
}

test.each([{ plain: true }, {}, { large: true }] as Kind[])(
  'the host sees no difference within any pair: %j',
  async (kind) => {
    const [observe, observeOther] = [await observer(kind), await observer(kind)];
    for (const [name, [method, path, first, second]] of Object.entries(
      kind.plain ? pairs : { ...pairs, ...morePairs },
    )) {
      const seen = await observe(method, path, first);
      expect(seen.calls, name).not.toEqual([]);
      expect(await observeOther(method, path, second), name).toEqual(seen);
    }
    expect(await observeOther('GET', '/70')).toEqual(await observe('GET', '/1'));
  },
  60_000,
);

test('every route about points has a pair', () => {
  const paired = Object.values({ ...pairs, ...morePairs }).map(
    ([method, path]) => `${method} ${new URL(`http://host/collections/:name/points${path}`).pathname}`,
  );
  const wanted = routes.filter(({ path, body }) => body && /points|facet/.test(path));
  expect(new Set(paired)).toEqual(new Set(wanted.map(({ method, path }) => `${method} ${path}`)));
});

test('the host sees no difference between kinds of action on aliases, or a collection with or without any', async () => {
  const traceOf = async (action: object) => {
    const server = await testServer();
    await fill(server);
    await server.ok('POST', '/collections/aliases', {
      actions: [{ create_alias: { alias_name: 'a', collection_name: 'c' } }],
    });
    server.io.length = 0;
    await server.ok('POST', '/collections/aliases', { actions: [action] });
    await server.ok('DELETE', '/collections/c');
    return server.io.map(({ op, offset, length }) => ({ op, offset, length }));
  };
  const renaming = await traceOf({ rename_alias: { old_alias_name: 'a', new_alias_name: 'a much longer name' } });
  expect(renaming).not.toEqual([]);
  expect(await traceOf({ delete_alias: { alias_name: 'a' } })).toEqual(renaming);
});

test('the comparison does see a public difference', async () => {
  const observe = await observer({});
  expect((await observe('POST', '/query', { query, limit: 3 })).calls).not.toEqual(
    (await observe('POST', '/query', { query })).calls,
  );
});
