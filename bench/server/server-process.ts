import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { type Database, fileAnchor, generateKey, open } from '../../dist/index.js';

const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const apiKey = Buffer.from(generateKey()).toString('hex');

/** A database and its key, which the library and `onyx serve` open in turn. */
export interface Place {
  directory: string;
  keyFile: string;
}

export interface ServerProcess {
  url: string;
  /** The `result` of a request that must succeed. */
  call<Result>(method: string, path: string, body?: unknown): Promise<Result>;
  metric(name: string): Promise<number>;
  stop(signal: NodeJS.Signals): Promise<void>;
}

/** A place under `parent` that is removed when this process ends. */
export function scratchPlace(parent: string): Place {
  const root = mkdtempSync(join(parent, 'onyx-bench-'));
  process.on('exit', () => rmSync(root, { recursive: true, force: true }));
  const keyFile = join(root, 'key');
  writeFileSync(keyFile, generateKey(), { mode: 0o600 });
  return { directory: join(root, 'data'), keyFile };
}

export async function withLibrary<Result>(
  { directory, keyFile }: Place,
  work: (database: Database) => Promise<Result>,
): Promise<Result> {
  const database = await open(directory, { key: readFileSync(keyFile), anchor: fileAnchor(`${keyFile}.anchor`) });
  try {
    return await work(database);
  } finally {
    await database.close();
  }
}

/** Starts `onyx serve` on a free loopback port, with an API key, and waits until it is ready. */
export function startServerProcess({ directory, keyFile }: Place): Promise<ServerProcess> {
  return startProcess(['serve', directory, '--key-file', keyFile]);
}

export function startRouterProcess(shards: ServerProcess[]): Promise<ServerProcess> {
  return startProcess(['route', ...shards.flatMap(({ url }) => ['--shard', url])]);
}

/** Runs a command that takes a server's URL. */
export function runCommand(args: string[]): void {
  execFileSync(process.execPath, [main, ...args], {
    env: { ...process.env, ONYX_API_KEY: apiKey },
    stdio: ['ignore', 2, 2],
  });
}

async function startProcess(args: string[]): Promise<ServerProcess> {
  const child = spawn(process.execPath, [main, ...args, '--port', '0'], {
    env: { ...process.env, ONYX_API_KEY: apiKey },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(child, 'exit');
  process.prependListener('exit', () => child.kill('SIGKILL'));
  const port = await new Promise<string>((resolve, reject) => {
    let bound = '';
    createInterface(child.stderr).on('line', (line) => {
      if (line.includes('"msg":"listening"')) bound = new URL(JSON.parse(line).url).port;
      else if (line.includes('"msg":"ready"')) resolve(bound);
      else if (!line.includes('"level":"info"')) console.error(line);
    });
    exited.then(() => reject(new Error('The server ended before it was ready.')));
  });
  const agent = new Agent({ keepAlive: true });
  const headers = { 'api-key': apiKey, 'content-type': 'application/json' };
  const send = (method: string, path: string, body?: unknown): Promise<string> =>
    new Promise((resolve, reject) => {
      const sending = request({ host: '127.0.0.1', port, method, path, headers, agent }, (response) => {
        let text = '';
        response.setEncoding('utf8').on('error', reject);
        response.on('data', (chunk) => {
          text += chunk;
        });
        response.on('end', () => (response.statusCode === 200 ? resolve(text) : reject(new Error(`${path}: ${text}`))));
      });
      sending.on('error', reject).end(JSON.stringify(body));
    });
  return {
    url: `http://127.0.0.1:${port}`,
    call: async (method, path, body) => JSON.parse(await send(method, path, body)).result,
    metric: async (name) => Number(new RegExp(`^${name} (.+)$`, 'm').exec(await send('GET', '/metrics'))?.[1]),
    async stop(signal) {
      child.kill(signal);
      await exited;
      agent.destroy();
    },
  };
}
