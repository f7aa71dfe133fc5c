import { execFileSync } from 'node:child_process';

/**
 * Limits the private memory of each process that `work` starts: its heaps, buffers and stacks. The kernel refuses an
 * allocation past `RLIMIT_DATA`, which needs no privilege to set. The page cache is not counted.
 */
export async function withMemoryCap<Result>(bytes: number, work: () => Promise<Result>): Promise<Result> {
  const prlimit = (...options: string[]): string =>
    execFileSync('prlimit', ['--pid', String(process.pid), ...options], { encoding: 'utf8' }).trim();
  const before = prlimit('--data', '--output=SOFT', '--noheadings');
  prlimit(`--data=${bytes}:`);
  return work().finally(() => prlimit(`--data=${before}:`));
}
