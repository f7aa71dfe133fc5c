import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import type { jobs } from './child.js';

type Jobs = { [Name in keyof typeof jobs]: Awaited<ReturnType<(typeof jobs)[Name]>> };
type Input<Name extends keyof Jobs> = Parameters<Jobs[Name]>[0];
type Output<Name extends keyof Jobs> = Awaited<ReturnType<Jobs[Name]>>;

const root = fileURLToPath(new URL('..', import.meta.url));
let compiled: string | undefined;

/** Children run as plain JavaScript: a TypeScript loader would add its thread and its memory to every figure. */
function childScript(): string {
  if (compiled) return compiled;
  const outdir = `${root}work/jobs-${process.pid}`;
  process.on('exit', () => rmSync(outdir, { recursive: true, force: true }));
  const entryPoints = { child: 'jobs/child.ts', 'hnsw-worker': 'searches/hnsw-worker.ts' };
  const output = { outdir, outExtension: { '.js': '.mjs' }, format: 'esm', splitting: true, platform: 'node' } as const;
  buildSync({
    absWorkingDir: root,
    entryPoints,
    bundle: true,
    packages: 'external',
    external: ['../dist/*'],
    ...output,
  });
  compiled = `${outdir}/child.mjs`;
  return compiled;
}

/** The last core that this process may use. */
function pinnedCore(): string {
  return /Cpus_allowed_list:.*?(\d+)$/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '0';
}

/** Starts a job's process. It sends `{ result }` when the job is done. */
export function start<Name extends keyof Jobs>(
  name: Name,
  input: Input<Name>,
  { isPinned }: { isPinned: boolean },
): ChildProcess {
  const prefix = isPinned ? ['taskset', '--cpu-list', pinnedCore()] : [];
  const [command, ...parameters] = [...prefix, process.execPath, childScript(), name, JSON.stringify(input)];
  return spawn(command, parameters, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
}

async function resultOf<Name extends keyof Jobs>(name: Name, child: ChildProcess): Promise<Output<Name>> {
  let message: { result: Output<Name> } | undefined;
  child.on('message', (sent: typeof message) => {
    message = sent;
  });
  const [code, signal] = await once(child, 'close');
  if (!message) throw new Error(`The job ${name} failed (${signal ?? `exit code ${code}`}).`);
  return message.result;
}

/** Runs a job in a fresh process, on all cores. */
export function run<Name extends keyof Jobs>(name: Name, input: Input<Name>): Promise<Output<Name>> {
  return resultOf(name, start(name, input, { isPinned: false }));
}

/** The same on one core, as the paper runs its searches. */
export function runPinned<Name extends keyof Jobs>(name: Name, input: Input<Name>): Promise<Output<Name>> {
  return resultOf(name, start(name, input, { isPinned: true }));
}

/** Runs work that is not timed, as much at once as there are cores, or as a few copies of a data set allow. */
export async function inParallel(tasks: (() => Promise<unknown>)[]): Promise<void> {
  const waiting = [...tasks];
  const lane = async (): Promise<void> => {
    for (let task = waiting.shift(); task; task = waiting.shift()) await task();
  };
  await Promise.all(Array.from({ length: Math.min(4, availableParallelism()) }, lane));
}
