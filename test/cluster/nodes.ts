import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { send } from '../server/test-server.js';
import { KEY, scratchDirectory } from '../support/fixtures.js';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
export const LEASE_SECONDS = 2;

/** One `onyx serve`, which can be started again after it has been killed. */
export class Node {
  url: string;
  /** False while it starts, and while a fault is aimed at it. */
  isUp = false;
  faults = 0;
  output = '';
  private child: ChildProcess;

  constructor(
    private readonly flags: string[],
    private readonly env: object,
  ) {
    onTestFinished(() => this.end('SIGKILL'));
  }

  get logs() {
    return this.output
      .split('\n')
      .slice(0, -1)
      .flatMap((line) => (line.startsWith('{') ? [JSON.parse(line)] : []));
  }

  async start() {
    const earlier = this.output.length;
    // The kernel then ends it with this process, however that ends.
    this.child = spawn('setpriv', ['--pdeathsig', 'KILL', process.execPath, MAIN, 'serve', ...this.flags], {
      env: { ...process.env, ...this.env },
    });
    this.child.stderr.on('data', (chunk) => {
      this.output += chunk;
    });
    await vi.waitUntil(() => this.output.includes('"msg":"ready"', earlier) || this.child.exitCode !== null, 60_000);
    if (this.child.exitCode !== null) throw new Error(this.output.slice(earlier));
    this.url = this.logs.findLast(({ msg }) => msg === 'listening').url;
    this.isUp = true;
    return this;
  }

  async end(signal: 'SIGKILL' | 'SIGTERM') {
    this.isUp = false;
    this.faults++;
    if (this.child.exitCode === null && this.child.signalCode === null) {
      this.child.kill(signal);
      await once(this.child, 'close');
    }
    return this.child.exitCode;
  }

  pause() {
    this.isUp = false;
    this.faults++;
    this.child.kill('SIGSTOP');
  }

  resume() {
    this.child.kill('SIGCONT');
    this.isUp = true;
  }

  call(method: string, path: string, body?: unknown, headers = {}) {
    return send(this.url + path, method, body, headers, { signal: AbortSignal.timeout(30_000) });
  }
}

/** Makes servers of one database. They are killed when the test ends. */
export function clusterAt(location: string, flags: string[], env = {}) {
  const root = scratchDirectory();
  writeFileSync(join(root, 'key'), KEY);
  const common = [location, '--key-file', join(root, 'key'), '--cache-dir', join(root, 'cache'), ...flags];
  const start = (...more: string[]) =>
    new Node([...common, '--port', '0', '--lease', String(LEASE_SECONDS), ...more], {
      ONYX_API_KEY: '',
      ...env,
    }).start();
  return { common, start };
}

export function writerAmong(nodes: Node[], headers = {}): Promise<Node> {
  const find = async () => {
    for (const node of nodes.filter(({ isUp }) => isUp)) {
      if ((await node.call('GET', '/onyx/cluster', undefined, headers)).result?.role === 'writer') return node;
    }
    return undefined;
  };
  return vi.waitUntil(find, 60_000);
}
