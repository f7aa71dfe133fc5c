import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { fileOf } from '../data/prepared-set.js';
import { peakResidentBytes } from '../measure/timing.js';
import { bytesUnder } from '../ours/database.js';
import { SYSTEMS, type SystemName } from '../systems/catalogue.js';
import type { Place } from '../systems/system.js';

export interface Built {
  seconds: number;
  phaseSeconds: Record<string, number> | undefined;
  diskBytes: number;
  peakResidentBytes: number;
}

/** Imports a set into an empty directory. The time includes reading the records, from the page cache. */
export async function buildSystem({ name, place }: { name: SystemName; place: Place }): Promise<Built> {
  const { set, directory } = place;
  const system = await SYSTEMS[name]();
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  execFileSync('cat', [fileOf(set, 'base'), ...(set.text ? [set.text.path] : [])], { stdio: 'ignore' });
  const start = performance.now();
  const phaseSeconds = await system.build(place);
  const seconds = (performance.now() - start) / 1000;
  // What a system has left unwritten must not slow the next one.
  execFileSync('sync', ['--file-system', directory]);
  return { seconds, phaseSeconds, diskBytes: bytesUnder(directory), peakResidentBytes: peakResidentBytes() };
}
