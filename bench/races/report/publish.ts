import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { allTables, publishTables } from '../../report/page.js';
import { note } from '../../steps/step.js';
import type { RaceResults } from '../results.js';
import type { Track } from '../track.js';
import { OWN_TABLES } from './own-tables.js';
import { PEER_TABLES } from './peer-tables.js';

/** Each by the name under which docs/performance.md has a place for it. */
const TABLES: Record<string, (results: RaceResults) => string> = {
  machine: ({ run }) => `Measured on ${run.hardware}.`,
  ...OWN_TABLES,
  ...PEER_TABLES,
};

/** Prints every table, and writes them beside the results. */
export function reportRaces({ results, workDirectory }: Track): void {
  const report = allTables(TABLES, results.read());
  writeFileSync(join(workDirectory, 'report.md'), report);
  console.log(report);
  note(`races.json and report.md are in ${workDirectory}`);
}

export function publishRaces({ results }: Track): void {
  publishTables(['performance.md'], TABLES, results);
}
