import { once } from 'node:events';
import { request } from 'node:http';
import type { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { chunkBytes, replyBody } from '../../src/server/http/reply.js';
import { pointOf } from '../../src/server/qdrant/parts.js';
import { pickDiverse } from '../../src/server/query/mmr.js';
import { inTurns } from '../../src/server/turns.js';
import { fill, intercepting, line, points, testServer } from './test-server.js';

/** Makes each look at the clock take a millisecond, and numbers the turns of the event loop. */
function countTurns() {
  const state = { now: 0, turn: 0 };
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => state.now++);
  const tick = () => {
    state.turn++;
    next = setImmediate(tick);
  };
  let next = setImmediate(tick);
  onTestFinished(() => {
    clearImmediate(next);
    clock.mockRestore();
  });
  return state;
}

test('long jobs share the turns, one to a turn, and a short one does not wait for them', async () => {
  const state = countTurns();
  const steps: [string, number][] = [];
  function* job(name: string, length: number) {
    for (let step = 0; step < length; step++) yield void steps.push([name, state.turn]);
    return name;
  }
  expect(await Promise.all([job('a', 50), job('b', 50), job('short', 3)].map(inTurns))).toEqual(['a', 'b', 'short']);
  expect(steps.filter(([name]) => name === 'short').map(([, turn]) => turn)).toEqual([0, 0, 0]);
  const later = [1, 2, 3, 4].map((wanted) => steps.filter(([, turn]) => turn === wanted).map(([name]) => name));
  expect(later).toEqual(['a', 'b', 'a', 'b'].map((name) => Array(10).fill(name)));
});

test('MMR pauses every few comparisons, and keeps the order of equal hits', () => {
  const hits = Array.from({ length: 256 }, (_, id) => pointOf({ id: String(id), vector: Float32Array.of(1, 1) }, 0));
  const steps = pickDiverse(
    Float32Array.of(1, 1),
    hits,
    { name: '', size: 2, distance: 'Cosine', part: 0 },
    { count: 256, diversity: 0.5 },
  );
  let pauses = 0;
  let step = steps.next();
  for (; !step.done; step = steps.next()) pauses++;
  expect(pauses).toBeGreaterThan((256 * 255) / 2 / 64);
  expect(step.value).toEqual(hits);
});

test('a long reply is printed only as it is read, in chunks of one size', async () => {
  let printed = 0;
  const texts = Array.from({ length: 3000 }, (_, index) => 'é'.repeat(index));
  const late = texts.map((text) => () => {
    printed++;
    return JSON.stringify(text);
  });
  const stream = (await replyBody({ result: late, absent: undefined })) as Readable;
  await once(stream, 'readable');
  expect(printed).toBeLessThan(1500);
  const chunks = await stream.toArray();
  expect(new Set(chunks.slice(0, -1).map(({ length }) => length))).toEqual(new Set([chunkBytes]));
  expect(Buffer.concat(chunks).toString()).toBe(JSON.stringify({ result: texts }));
});

test('a long reply arrives whole, and keeps its place in the queue until it is sent or abandoned', async () => {
  const server = await testServer();
  const payload = { text: 'x'.repeat(16_000) };
  await fill(
    server,
    line(100, () => payload),
  );
  const searches = (count: number) => ({
    searches: Array(count).fill({ query: [0, 0], limit: 100, with_payload: true }),
  });
  const whole = await server.call('POST', `${points}/query/batch`, searches(1));
  expect(whole.headers['transfer-encoding']).toBe('chunked');
  expect(whole.result[0].points).toMatchObject(line(100).map(({ id }) => ({ id, payload })));

  const queued = (count: number) =>
    vi.waitFor(async () => expect((await server.call('GET', '/metrics')).text).toContain(`onyx_queue_length ${count}`));
  const options = { method: 'POST', headers: { 'content-type': 'application/json' } };
  const unread = request(`${server.url}${points}/query/batch`, options).end(JSON.stringify(searches(30)));
  await once(unread, 'response');
  await queued(1);
  unread.destroy();
  await queued(0);
  expect(server.logs.join('')).not.toContain('"bug"');
});

test('a client that hangs up before its long reply begins is no bug, and leaves the queue', async () => {
  let beforeSearch = async () => {};
  const wrap = intercepting(async (method, _args, proceed) => {
    if (method === 'search') await beforeSearch();
    return proceed();
  });
  const server = await testServer({}, { wrap });
  await fill(
    server,
    line(40, () => ({ text: 'x'.repeat(16_000) })),
  );
  const hasty = request(`${server.url}${points}/query`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
  });
  beforeSearch = async () => {
    hasty.destroy();
    await server.call('GET', '/healthz');
  };
  await once(hasty.end(JSON.stringify({ query: [0, 0], limit: 40, with_payload: true })), 'error');
  await vi.waitFor(async () => expect((await server.call('GET', '/metrics')).text).toContain('onyx_queue_length 0'));
  expect(server.logs.join('')).not.toContain('"bug"');
});

test('a batch runs in waves that its limits fix, and a missing point stops none of them', async () => {
  const runningAtStart: number[] = [];
  let running = 0;
  const wrap = intercepting(async (method, _args, proceed) => {
    if (method !== 'search') return proceed();
    runningAtStart.push(running++);
    await setTimeout(50);
    running--;
    return proceed();
  });
  const server = await testServer({}, { wrap });
  await fill(server, line(3));
  const searches = [5000, 1000, 1000, 1000, 10].map((limit, index) => ({ query: index === 0 ? 99 : [0, 0], limit }));
  expect((await server.call('POST', `${points}/query/batch`, { searches })).status).toBe(404);
  expect(runningAtStart).toEqual([0, 0, 1, 0, 1]);
});

test('a reply that could be too large is refused before any read, however few points there are', async () => {
  const calls: string[] = [];
  const wrap = intercepting((method, _args, proceed) => {
    calls.push(method);
    return proceed();
  });
  const server = await testServer({}, { wrap });
  await server.ok('PUT', '/collections/c', { vectors: { size: 1536, distance: 'Cosine' } });
  await server.ok('PATCH', '/onyx/collections/c', { capacity: 2000 });
  const batch = (with_vector: boolean) => ({ searches: Array(24).fill({ query: 1, limit: 2000, with_vector }) });
  const refusal = { status: 400, error: expect.stringContaining('--max-reply-bytes') };
  expect(await server.call('POST', `${points}/query/batch`, batch(true))).toMatchObject(refusal);
  expect(calls.filter((method) => ['get', 'search'].includes(method))).toEqual([]);
  expect((await server.call('POST', `${points}/query/batch`, batch(false))).status).toBe(404);

  const tight = await testServer({ maxReplyBytes: 5 * 65_536 });
  await fill(tight, line(1));
  expect(await tight.call('POST', `${points}/scroll`, { limit: 6 })).toMatchObject(refusal);
  expect(await tight.call('POST', points, { ids: Array(6).fill(0) })).toMatchObject(refusal);
  await tight.ok('PATCH', '/onyx/collections/c', { capacity: 5 });
  expect((await tight.ok('POST', `${points}/scroll`, { limit: 10_000 })).points).toHaveLength(1);
});

test('a batch of packed points is measured, and if it is too large only the client is told', async () => {
  const { ok, call, logs } = await testServer({ maxReplyBytes: 100_000 });
  await fill(
    { ok },
    line(2, (id) => ({ text: 'x'.repeat(id * 60_000) })),
  );
  const batch = (id: number) => ({ searches: Array(3).fill({ query: [id, 0], limit: 1, with_payload: true }) });
  expect(await ok('POST', `${points}/query/batch`, batch(0))).toHaveLength(3);
  expect((await call('POST', `${points}/query/batch`, batch(1))).error).toContain('--max-reply-bytes');
  expect(logs.join('')).not.toContain('refused');
});
