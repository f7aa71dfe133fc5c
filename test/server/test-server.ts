import { mkdtempSync, rmSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openWith } from '../../src/database/open.js';
import { type Database, generateKey, type IoEvent } from '../../src/index.js';
import { Monitor } from '../../src/server/monitoring/monitor.js';
import { defaultOptions, type ServerOptions } from '../../src/server/options.js';
import { startServer } from '../../src/server/server.js';

export interface Reply {
  status: number;
  headers: Record<string, unknown>;
  text: string;
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into whatever came back.
  result: any;
  error: string | undefined;
}

export function temporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'onyx-server-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Sends one request with Node's own client, which unlike fetch may set any header. A string or a buffer goes as it is. */
export function send(url: string, method: string, body?: unknown, headers = {}, extra = {}): Promise<Reply> {
  const bytes = typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
  const options = { method, headers: { ...(bytes && { 'content-type': 'application/json' }), ...headers }, ...extra };
  return new Promise((resolve, reject) => {
    const request = (url.startsWith('https') ? httpsRequest : httpRequest)(url, options, (response) => {
      response.toArray().then((chunks) => {
        const text = Buffer.concat(chunks).toString();
        const { result, status } = response.headers['content-type']?.includes('json')
          ? JSON.parse(text)
          : ({} as never);
        resolve({
          status: response.statusCode as number,
          headers: response.headers,
          text,
          result,
          error: status?.error,
        });
      }, reject);
    });
    request.on('error', reject).end(bytes);
  });
}

interface Setup {
  directory?: string;
  key?: Uint8Array;
  /** The library's internal ones, which can give a few records trees. */
  parameters?: object;
  /** Does not wait until the collections are loaded. */
  isHasty?: boolean;
  /** Stands between the server and the real database, to watch or hold its calls. */
  wrap?: (database: Database) => Database;
}

/** A server on a free loopback port over a real database, both closed when the test ends. */
export async function testServer(options: Partial<ServerOptions> = {}, setup: Setup = {}) {
  const { directory = temporaryDirectory(), key = generateKey(), wrap = (database) => database } = setup;
  const logs: string[] = [];
  const io: IoEvent[] = [];
  const monitor = new Monitor('debug', { write: (line) => logs.push(line) });
  const onIo = (event: IoEvent) => {
    monitor.onIo(event);
    io.push(event);
  };
  const database = await openWith(directory, { key, onIo }, { parameters: setup.parameters });
  const server = await startServer(wrap(database), { ...defaultOptions, port: 0, ...options }, monitor);
  let stopped: Promise<void> | undefined;
  const stop = () => {
    stopped ??= server.close().then(() => database.close());
    return stopped;
  };
  onTestFinished(stop);
  if (!setup.isHasty) await server.ready;
  const call = (method: string, path: string, body?: unknown, headers = {}) =>
    send(server.url + path, method, body, headers);
  /** The result of a request that must succeed. */
  const ok = async (method: string, path: string, body?: unknown) => {
    const reply = await call(method, path, body, options.apiKey ? { 'api-key': options.apiKey } : {});
    if (reply.status !== 200) throw new Error(`${method} ${path} answered ${reply.status}: ${reply.text}`);
    return reply.result;
  };
  return { url: server.url, directory, key, database, logs, io, call, ok, stop };
}

export type TestServer = Awaited<ReturnType<typeof testServer>>;

/** New collections as release 1.0 made them: padded, and with no automatic filters. */
export const padded = { newCollections: { maxRecordBytes: 16_384 } };

export const points = '/collections/c/points';

/** Makes the collection `c`, of two dimensions, with some indexes and points. */
export async function fill(
  { ok }: Pick<TestServer, 'ok'>,
  rows: object[] = [],
  indexes: Record<string, unknown> = {},
  distance = 'Euclid',
) {
  await ok('PUT', '/collections/c', { vectors: { size: 2, distance } });
  if (rows.length > 0) await ok('PUT', points, { points: rows });
  for (const [field_name, field_schema] of Object.entries(indexes)) {
    await ok('PUT', '/collections/c/index', { field_name, field_schema });
  }
}

/** Points 0, 1, 2 and so on, at that distance from the origin. */
export function line(count: number, payloadOf: (id: number) => object = () => ({})) {
  return Array.from({ length: count }, (_, id) => ({ id, vector: [id, 0], payload: payloadOf(id) }));
}

export function idsOf(found: { id: unknown }[]) {
  return found.map(({ id }) => id);
}

/** A `wrap` that passes each call on a collection through `intercept`. */
export function intercepting(intercept: (method: string, args: never[], proceed: () => unknown) => unknown) {
  const forwarding = <Target extends object>(target: Target, around: typeof intercept): Target =>
    new Proxy(target, {
      get(_target, name) {
        const member = Reflect.get(target, name);
        if (typeof member !== 'function') return member;
        return (...args: never[]) => around(String(name), args, () => member.apply(target, args));
      },
    });
  return (database: Database) =>
    forwarding(database, async (method, _args, proceed) =>
      method === 'collection' ? forwarding((await proceed()) as object, intercept) : proceed(),
    );
}
