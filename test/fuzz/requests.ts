// What a server is sent: bodies, Qdrant's requests, tokens, and the calls of routers and of commands.
import { createHmac } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { OnyxError } from '../../src/errors.js';
import { pieceBytes } from '../../src/server/body/outline.js';
import { parseBody } from '../../src/server/body/parse.js';
import { encode, jsonBytes, readMessages, withPadding } from '../../src/server/calls/message.js';
import { idRow, storedRow, vectorRow } from '../../src/server/calls/rows.js';
import { Connection } from '../../src/server/client/connection.js';
import { Refusal } from '../../src/server/refusal.js';
import { inTurns } from '../../src/server/turns.js';
import { fill, line, points, testServer } from '../server/test-server.js';
import { fuzz, parsed, parsedAsJson } from './driver.js';
import { crossedJson, damagedBytes, mutatedText, pick } from './mutation.js';
import { furnish, POINT_REQUESTS, refill, SMALL_RECORDS, UPKEEP_REQUESTS } from './request-seeds.js';

const isBadRequest = (error) => error instanceof Refusal && error.status === 400;

test('a body is what JSON.parse makes of it, wherever it is cut into pieces', () =>
  fuzz('JSON bodies', { quick: 100, long: 30_000 }, async (random, shown) => {
    const whole = shown(mutatedText(random, JSON.stringify({ a: pick(random, POINT_REQUESTS), id: 2 ** 60 })));
    const at = whole.indexOf(pick(random, [...',[{:']), random.below(whole.length + 1)) + 1;
    const text = whole.slice(0, at) + ' '.repeat(random.below(4) ? 0 : pieceBytes) + whole.slice(at);
    const { value, isRefused } = await parsed(() => inTurns(parseBody(Buffer.from(text))), isBadRequest);
    const spelled = JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? Number(item) : item));
    expect(spelled).toBe(JSON.stringify((await parsedAsJson(text)).value));
    return isRefused;
  }));

/** The server's log says where a bug lies, which its reply does not. */
function checkStatus({ status, error }, { logs }) {
  const told = logs.splice(0).join('');
  if (status >= 500) throw new Error(`${/src\/[^)]*/.exec(told)?.[0]} ${status} ${error} ${told}`);
  if (status !== 200) expect(error).toMatch(/\w/);
  return status !== 200;
}

test.each([
  ['points', { quick: 60, long: 10_000 }, POINT_REQUESTS],
  ['collections', { quick: 10, long: 2000 }, UPKEEP_REQUESTS],
])("any of Qdrant's requests about %s is answered, or refused as the client's mistake", async (name, counts, seeds) => {
  const server = await testServer(SMALL_RECORDS);
  await furnish(server);
  const bodies = seeds.map(([, , body]) => body);
  await fuzz(`requests about ${name}`, counts, async (random, shown) => {
    if (random.below(50) === 0) await refill(server);
    const [method, path, seed] = pick(random, seeds);
    const end = encodeURIComponent(`1${mutatedText(random, '7')}`).replace('%', pick(random, ['%', '%%']));
    const request = shown([method, path.replace('*', end), seed && crossedJson(random, seed, bodies)]);
    const isRefused = checkStatus(await server.call(...request), server);
    if (isRefused || !path.endsWith('/new')) return isRefused;
    // What was accepted must leave a collection that can be described.
    return checkStatus(await server.call('GET', path), server) || !(await server.ok('DELETE', path));
  });
});

test('a token with any claims is answered or refused, and a changed one never gets in', async () => {
  const apiKey = 'a-long-and-random-key-for-this-test';
  const server = await testServer({ apiKey, ...SMALL_RECORDS });
  await fill(
    server,
    line(2, (n) => ({ n })),
  );
  const seeds = [
    { access: [{ collection: 'c', access: 'rw', payload: null }], exp: 2 ** 32 },
    { access: 'r', value_exists: { collection: 'c', matches: [{ key: 'n', value: 1 }] } },
  ];
  const encoded = (value) => Buffer.from(JSON.stringify(value) ?? '').toString('base64url');
  await fuzz('tokens', { quick: 20, long: 3000 }, async (random, shown) => {
    const signed = `${encoded({ alg: 'HS256' })}.${encoded(shown(crossedJson(random, pick(random, seeds), seeds)))}`;
    const sent = random.below(4) ? signed : shown(mutatedText(random, signed).replace(/[^!-~]/g, '_'));
    const token = `${sent}.${createHmac('sha256', apiKey).update(signed).digest('base64url')}`;
    const reply = await server.call('GET', `${points}/1`, undefined, { 'api-key': token });
    expect(sent === signed ? [200, 401, 403] : [401]).toContain(reply.status);
    return checkStatus(reply, server);
  });
});

test('a damaged message is refused, or gives the same rows however its bytes arrive', () =>
  fuzz('messages', { quick: 100, long: 50_000 }, async (random, shown) => {
    const message = encode({ head: { call: 'get' }, rows: [idRow('a'), vectorRow([1, 2])] });
    const bytes = shown(damagedBytes(random, Buffer.concat([...withPadding(message, message.length + 9)])));
    const messagesIn = (...chunks) =>
      parsed(async () => {
        const messages = [];
        for await (const each of readMessages(chunks, 1000)) messages.push(each);
        return messages;
      });
    const [whole, cut] = [await messagesIn(bytes), random.below(bytes.length + 1)];
    expect(await messagesIn(bytes.subarray(0, cut), bytes.subarray(cut))).toEqual(whole);
    return whole.isRefused;
  }));

const filter = { n: { $gt: 1 } };
const steps = [
  { kind: 'merge', key: 'a.b', changes: { n: 2 } },
  { kind: 'remove', keys: ['a'] },
  { kind: 'replace', metadata: { n: 1 }, keepsMarks: true },
  { kind: 'assign', unset: ['n'], metadata: { m: 1 } },
  { kind: 'mark', marks: {} },
];
const update = { json: { id: '1', metadata: { n: 3 }, edits: [0, 1, 2, 3, 4] } };
const actions = [
  { kind: 'create', alias: 'a', collection: 'c' },
  { kind: 'rename', alias: 'b', from: 'a' },
  { kind: 'delete', alias: 'b' },
];
const CALLS = [
  [{ call: 'describe', part: { key: 'k', index: 0, count: 1 } }],
  [{ call: 'search', options: { k: 2, filter, withVector: true } }, vectorRow([0, 0])],
  [{ call: 'query', options: { k: 2, sparse: { words: { indices: [1], values: [1] } } }, isWeighed: true }],
  [{ call: 'get', size: 2, withVector: false }, idRow('1')],
  [{ call: 'list', options: { limit: 2, filter, orderBy: { field: 'n' } } }],
  [{ call: 'count', filter }],
  [{ call: 'facets', field: 'n', options: { limit: 2, filter } }],
  [{ call: 'holders', sparseName: 'words', indices: [1, 2] }],
  [
    { call: 'write', idRows: 1, deletes: 2, upserts: 2 },
    idRow('9'),
    storedRow({ id: '1', vector: Float32Array.of(1, 2), metadata: { n: 2 } }),
  ],
  [{ call: 'update', steps, size: 2, hasVector: false }, update],
  [{ call: 'updateWhere', filter, steps, limit: 3, isRefused: false }, update],
  [{ call: 'changeAliases', actions }],
];

test("any call is answered, or refused as the caller's mistake", async () => {
  const server = await testServer();
  const settings = { dimensions: 2, maxRecordBytes: 256, autoFilter: true, sparseVectors: { words: {} } };
  await server.database.createCollection('c', settings);
  const unusable = (reason) => new Error(reason);
  const connection = new Connection({ url: server.url, apiKey: undefined, silenceMilliseconds: 60_000, unusable });
  onTestFinished(() => connection.close());
  const heads = CALLS.map(([head]) => head);
  await fuzz('calls', { quick: 50, long: 10_000 }, async (random, shown) => {
    const [seed, ...seedRows] = pick(random, CALLS);
    const changed = (value) => (random.below(3) ? crossedJson(random, value, heads) : value);
    const head = shown({ ...changed(seed), call: seed.call });
    const rowOf = ({ json, body, vector }) => ({
      body: json
        ? jsonBytes(shown(changed(json)) ?? null)
        : body.length && random.below(4) === 0
          ? damagedBytes(random, body)
          : body,
      vector,
    });
    const rows = seedRows.slice(random.below(10) ? 0 : 1).map(rowOf);
    const isRefusal = (error) => error instanceof OnyxError;
    const { isRefused } = await parsed(() => connection.call({ name: 'c', head, rows, access: 'manage' }), isRefusal);
    const told = server.logs.splice(0).join('');
    if (told.includes('"bug"')) throw new Error(`${/src\/[^)]*/.exec(told)?.[0]} ${told}`);
    return isRefused;
  });
});
