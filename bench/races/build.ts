import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { streamBatches } from '../data/records.js';
import { peakResidentBytes } from '../measure/timing.js';
import { bytesUnder } from '../ours/database.js';
import { SYSTEMS, type SystemName } from '../systems/catalogue.js';
import type { Place } from '../systems/system.js';

export interface Built {
  seconds: number;
  /** Of every thread. Unlike `seconds`, it means something on a busy machine. */
  cpuSeconds: number;
  phaseSeconds: Record<string, number> | undefined;
  diskBytes: number;
  peakResidentBytes: number;
}

/** Imports a set into an empty directory. The time includes reading the records, which a first pass has put in the page cache. */
export async function buildSystem({ name, place }: { name: SystemName; place: Place }): Promise<Built> {
  const { set, directory } = place;
  const system = await SYSTEMS[name]();
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  for await (const _ of streamBatches(set, 256));
  const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
  const phaseSeconds = await system.build(place);
  const seconds = (performance.now() - start) / 1000;
  const { user, system: kernel } = process.cpuUsage(cpuBefore);
  const cpuSeconds = (user + kernel) / 1e6;
  // What a system has left unwritten must not slow the next one.
  execFileSync('sync', ['--file-system', directory]);
  return {
    seconds,
    cpuSeconds,
    phaseSeconds,
    diskBytes: bytesUnder(directory),
    peakResidentBytes: peakResidentBytes(),
  };
}
