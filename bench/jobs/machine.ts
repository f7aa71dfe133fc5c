import { availableParallelism, cpus, release, totalmem } from 'node:os';
import { resolve } from 'node:path';

/** npm runs a script in its package's directory, and paths are meant from where it was called. */
export function pathOf(given: string): string {
  return resolve(process.env.INIT_CWD ?? '.', given);
}

export function hardware(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  const software = `Linux ${/^\d+\.\d+/.exec(release())}, Node ${process.versions.node}`;
  return `${availableParallelism()} cores of ${cpus()[0].model}, ${memory}, ${software}`;
}
