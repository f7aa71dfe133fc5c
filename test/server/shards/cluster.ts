import { connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { RemoteDatabase } from '../../../src/server/client/remote-database.js';
import { Monitor } from '../../../src/server/monitoring/monitor.js';
import { defaultOptions, type ServerOptions } from '../../../src/server/options.js';
import { startRouter } from '../../../src/server/shards/router.js';
import { send, testServer } from '../test-server.js';

/** Stands between a router and one of the test's own shards, as the host does. It counts bytes, and can cut or stall. */
async function wire(url: string) {
  const sockets = new Set<Socket>();
  const state = { url: '', up: 0, down: 0, mode: 'open' as 'open' | 'cut' | 'stalled' };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true });
    for (const [from, to, way] of [
      [near, far, 'up'],
      [far, near, 'down'],
    ] as const) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => to.destroy());
      from.on('data', (chunk) => {
        state[way] += chunk.length;
        if (state.mode === 'cut') from.destroy();
        if (state.mode === 'open') to.write(chunk);
      });
    }
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return Object.assign(state, { url: `http://127.0.0.1:${server.address().port}` });
}

export async function testRouter(urls: string[], options: Partial<ServerOptions> = {}, silenceMilliseconds = 20_000) {
  const logs: string[] = [];
  const monitor = new Monitor('debug', { write: (line) => logs.push(line) });
  const shards = { urls, apiKey: options.apiKey, silenceMilliseconds };
  const { url, close } = await startRouter(shards, { ...defaultOptions, port: 0, ...options }, monitor);
  onTestFinished(close);
  const call = (method: string, path: string, body?: unknown, headers = {}) => send(url + path, method, body, headers);
  const ok = async (method: string, path: string, body?: unknown) => {
    const reply = await call(method, path, body, options.apiKey ? { 'api-key': options.apiKey } : {});
    if (reply.status !== 200) throw new Error(`${method} ${path} answered ${reply.status}: ${reply.text}`);
    return reply.result;
  };
  return { url, logs, call, ok };
}

/** Shards over real databases, and a router in front of them. */
export async function testCluster(count: number, options: Partial<ServerOptions> = {}, parameters?: object) {
  const shards = [];
  for (let index = 0; index < count; index++) {
    const server = await testServer({ apiKey: options.apiKey }, { parameters });
    shards.push({ ...server, wire: await wire(server.url) });
  }
  const urls = shards.map(({ wire }) => wire.url);
  /** The ids that each shard holds. */
  const holdings = (name = 'c') =>
    Promise.all(
      shards.map(async ({ database }) => {
        const ids: string[] = [];
        for await (const { id } of (await database.collection(name)).export()) ids.push(id);
        return ids;
      }),
    );
  return { shards, urls, holdings, ...(await testRouter(urls, options)) };
}

export function remote(url: string, apiKey?: string) {
  const database = new RemoteDatabase(url, apiKey);
  onTestFinished(() => database.close());
  return database;
}
