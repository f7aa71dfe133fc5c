import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { programPath } from './install.js';

const START_MS = 60_000;
/** Has the kernel end the server with this process, so that none outlives a test run, however that ends. */
const TIED_TO_US = ['setpriv', '--pdeathsig', 'KILL'];

export async function freePorts(count: number): Promise<number[]> {
  const listeners = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(listeners.map((listener) => once(listener, 'listening')));
  const ports = listeners.map((listener) => (listener.address() as AddressInfo).port);
  await Promise.all(listeners.map((listener) => once(listener.close(), 'close')));
  return ports;
}

export interface Recipe {
  program: string;
  endpoint: string;
  args: (directory: string) => string[];
  env?: Record<string, string>;
  isReady: () => Promise<boolean>;
}

/** A real server on this machine, with its data in a temporary directory. */
export class ServerProcess {
  readonly endpoint: string;
  private readonly recipe: Recipe;
  private readonly directory = mkdtempSync(join(tmpdir(), 'onyx-server-'));
  private child: ChildProcess | undefined;

  private constructor(recipe: Recipe) {
    this.recipe = recipe;
    this.endpoint = recipe.endpoint;
  }

  static async start(recipe: Recipe): Promise<ServerProcess> {
    const server = new ServerProcess(recipe);
    await server.restart().catch(async (error) => {
      await server.stop();
      throw error;
    });
    return server;
  }

  pause(): void {
    this.child?.kill('SIGSTOP');
  }

  resume(): void {
    this.child?.kill('SIGCONT');
  }

  async kill(): Promise<void> {
    const { child } = this;
    this.child = undefined;
    if (!child || !isRunning(child)) return;
    child.kill('SIGKILL');
    await once(child, 'exit');
  }

  /** On the same ports, and with the same data. */
  async restart(): Promise<void> {
    await this.kill();
    const { program, args, env, isReady } = this.recipe;
    const logPath = join(this.directory, 'log');
    const log = openSync(logPath, 'a');
    const [command, ...rest] = [...TIED_TO_US, programPath(program), ...args(this.directory)];
    const child = spawn(command, rest, {
      cwd: this.directory,
      env: { PATH: process.env.PATH, HOME: this.directory, ...env },
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    this.child = child;
    for (const giveUpAt = performance.now() + START_MS; !(await isReady().catch(() => false)); await sleep(50)) {
      if (isRunning(child) && performance.now() < giveUpAt) continue;
      throw new Error(`${program} did not start:\n${readFileSync(logPath, 'utf8').slice(-2000)}`);
    }
  }

  async stop(): Promise<void> {
    await this.kill();
    rmSync(this.directory, { recursive: true, force: true });
  }
}

function isRunning({ exitCode, signalCode }: ChildProcess): boolean {
  return exitCode === null && signalCode === null;
}
