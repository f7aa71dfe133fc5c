import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { allTables, publishTables } from '../../report/page.js';
import { note } from '../../steps/step.js';
import type { Track } from '../track.js';
import { RACE_TABLES } from './tables.js';

/** Prints the targets, and writes every table beside the results. */
export function reportRaces({ results, workDirectory }: Track): void {
  writeFileSync(join(workDirectory, 'report.md'), allTables(RACE_TABLES, results.read()));
  console.log(RACE_TABLES.targets(results.read()));
  note(`races.json and report.md are in ${workDirectory}`);
}

export function publishRaces({ results }: Track): void {
  publishTables('performance.md', RACE_TABLES, results);
}
