import { readFileSync } from 'node:fs';

/** musl is one file, under either name. glibc's is libc.so.6, or has its version before the ".so". */
const MUSL_FILE = /\/(ld-musl-[^/\n]*|libc\.so)( \(deleted\))?$/m;

let answer: boolean | undefined;

function hasMappedMusl(): boolean {
  try {
    return MUSL_FILE.test(readFileSync('/proc/self/maps', 'latin1'));
  } catch {
    return false;
  }
}

/**
 * Whether this process runs on musl, Alpine's C library. The loaders of addons ask what the distribution is, which need
 * not be what Node was built for. `process.report` knows, but it is slow and interrupts every worker.
 */
export function isMusl(): boolean {
  answer ??= process.platform === 'linux' && hasMappedMusl();
  return answer;
}
