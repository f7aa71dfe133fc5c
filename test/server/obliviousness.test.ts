import { expect, test } from 'vitest';
import { fill, intercepting, line, points, testServer } from './test-server.js';

const user = (value: string) => ({ must: [{ key: 'user', match: { value } }] });
const query = [0, 0];

/** Each route twice: the two requests differ only in what must stay hidden. */
const pairs: Record<string, [string, string, object, object]> = {
  'upsert of old or new ids': [
    'PUT',
    '',
    { points: line(2) },
    { points: [70, 70].map((id) => ({ id, vector: query, payload: { long: 'x'.repeat(5000) } })) },
  ],
  'retrieve of present or absent ids': ['POST', '', { ids: [1, 2] }, { ids: [70, 70] }],
  'delete of present or absent ids': ['POST', '/delete', { points: [1, 2] }, { points: [70, 70] }],
  'delete of many or no matches': ['POST', '/delete', { filter: user('all') }, { filter: user('none') }],
  'payload of present or absent ids': [
    'POST',
    '/payload',
    { points: [1, 2], payload: { a: 1 } },
    { points: [70, 70], payload: {} },
  ],
  'payload deletion': [
    'POST',
    '/payload/delete',
    { points: [1], keys: ['user'] },
    { points: [70], keys: ['text', 'a'] },
  ],
  'scroll of many or no matches': ['POST', '/scroll', { limit: 3 }, { limit: 3, filter: user('none') }],
  'count of many or no matches': ['POST', '/count', {}, { filter: user('none') }],
  'query of many or no matches': [
    'POST',
    '/query',
    { query, offset: 2 },
    { query, offset: 2, filter: user('none'), score_threshold: 0 },
  ],
  'query by a present or absent id': ['POST', '/query', { query: 1 }, { query: 70 }],
  'an ignored field beside a present or absent id': ['POST', '/query', { query: 1, k: 1 }, { query: 70, k: 1 }],
  'payload keys set or removed': [
    'POST',
    '/payload',
    { points: [1], payload: { user: 'a' } },
    { points: [1], payload: { user: null } },
  ],
  'MMR of many or no matches': [
    'POST',
    '/query',
    { query: { nearest: query, mmr: {} } },
    { query: { nearest: query, mmr: { diversity: 1 } }, filter: user('none') },
  ],
};

/** What the host gets from one request: the library calls' public sizes, the disk trace, the log and the counters. */
async function observe(method: string, path: string, body?: object) {
  const calls: object[] = [];
  const wrap = intercepting((name, [first, options], proceed) => {
    const { k, limit, withVector } = (name === 'list' ? first : options) ?? ({} as Record<string, unknown>);
    calls.push({
      name,
      size: Array.isArray(first) && name !== 'search' ? (first as unknown[]).length : undefined,
      k,
      limit,
      withVector,
    });
    return proceed();
  });
  const server = await testServer({}, { wrap });
  await fill(
    server,
    line(8, () => ({ user: 'all' })),
    { user: 'keyword' },
  );
  await server.ok('POST', `${points}/count`, {});
  for (const list of [calls, server.io, server.logs]) list.length = 0;
  expect([200, 404]).toContain((await server.call(method, points + path, body)).status);
  expect(calls).not.toEqual([]);
  const logs = server.logs.map((text) => ({ ...JSON.parse(text), time: 0 }));
  const io = server.io.map(({ op, offset, length }) => ({ op, offset, length }));
  const counters = (await server.call('GET', '/metrics')).text.match(/^onyx_(requests|refusals|warnings)_total.*/gm);
  return { calls, io, logs, counters };
}

test.each(Object.entries(pairs))('the host sees no difference: %s', async (_name, [method, path, first, second]) => {
  expect(await observe(method, path, second)).toEqual(await observe(method, path, first));
});

test('the host sees no difference in reading a present or absent point', async () => {
  expect(await observe('GET', '/70')).toEqual(await observe('GET', '/1'));
});

test('the comparison does see a public difference', async () => {
  expect((await observe('POST', '/query', { query, limit: 3 })).calls).not.toEqual(
    (await observe('POST', '/query', { query })).calls,
  );
});
