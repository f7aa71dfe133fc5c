import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { open } from '../../src/index.js';
import { startRouter, startServer } from '../../src/server/index.js';
import { memoryAnchor } from '../../src/vault/anchor.js';
import { expectRefusal, KEY, scratchDirectory } from '../support/fixtures.js';
import { send } from './test-server.js';

const vectors = { size: 2, distance: 'Dot' };
const quiet = { port: 0, logLevel: 'silent' } as const;

test("a server started with the program's own anchor refuses an older copy of its database", async () => {
  const [data, older] = ['data', 'older'].map((name) => join(scratchDirectory(), name));
  const [lines, events] = [[] as string[], [] as object[]];
  const options = {
    key: KEY,
    anchor: memoryAnchor(),
    port: 0,
    onLog: (line) => lines.push(line),
    onIo: (event) => events.push(event),
  };
  await (await startServer(data, options)).close();
  cpSync(data, older, { recursive: true });
  const server = await startServer(data, { ...options, apiKey: 'secret', maxQueue: undefined });
  await server.ready;
  expect((await send(`${server.url}/collections/c`, 'PUT', { vectors })).status).toBe(401);
  expect((await send(`${server.url}/collections/c`, 'PUT', { vectors }, { 'api-key': 'secret' })).status).toBe(200);
  await Promise.all([server.close(), server.close()]);
  expect(lines.map((line) => JSON.parse(line).msg)).toContain('listening');
  expect(events).not.toEqual([]);
  rmSync(data, { recursive: true });
  cpSync(older, data, { recursive: true });
  await expectRefusal(startServer(data, options), 'ROLLED_BACK');
});

test('wrong options are refused before anything is made, and a port that is taken leaves the database unlocked', async () => {
  const data = join(scratchDirectory(), 'data');
  for (const [wrong, message] of [
    [{ port: '80' }, /port must be/],
    [{ apikey: 'a' }, /apikey/],
    [{ apiKey: '' }, /apiKey must be/],
    [{ tls: { cert: 'a', key: 'b' } }, /PEM/],
    [{ newCollections: { vectorType: 'int4' } }, /vectorType/],
  ] as const) {
    await expectRefusal(startServer(data, { key: KEY, ...quiet, ...wrong }), 'INVALID_ARGUMENT', message);
  }
  expect(existsSync(data)).toBe(false);
  await expectRefusal(startRouter({ ...quiet, shards: [] }), 'INVALID_ARGUMENT', /1 to 256/);
  await expectRefusal(startRouter({ ...quiet, shard: [] }), 'INVALID_ARGUMENT', /no option "shard"/);
  const first = await startServer(scratchDirectory(), { key: KEY, ...quiet });
  onTestFinished(first.close);
  await expectRefusal(
    startServer(data, { key: KEY, ...quiet, port: Number(new URL(first.url).port) }),
    'IO',
    /Cannot listen/,
  );
  await (await open(data, { key: KEY })).close();
});

test('a router gives its shards a key of their own, and says so if they refuse it', async () => {
  const shard = await startServer(scratchDirectory(), { key: KEY, ...quiet, apiKey: 'inner' });
  onTestFinished(shard.close);
  const create = async (shardApiKey: string) => {
    const router = await startRouter({ ...quiet, shards: [shard.url], shardApiKey });
    return send(`${router.url}/collections/c`, 'PUT', { vectors }).finally(router.close);
  };
  expect(await create('wrong')).toMatchObject({
    status: 503,
    error: expect.stringMatching(/Shard 1 of 1 refuses access/),
  });
  expect((await create('inner')).status).toBe(200);
});
