import { existsSync } from 'node:fs';
import { fileOf } from '../data/prepared-set.js';
import { run, runPinned } from '../jobs/run.js';
import { note, type Step } from './step.js';

/** Its index is built once, and the time that took is kept with it. */
export const timeUsearch: Step = async ({ main: set, results, seconds }) => {
  const key = `${set.name}/usearch`;
  if (!existsSync(fileOf(set, 'usearch')) || !(key in results.read().builds)) {
    const buildSeconds = await run('buildUsearch', set);
    results.save('builds', key, buildSeconds);
    note(`${set.name}: usearch built in ${buildSeconds.toFixed(1)} s`);
  }
  results.save('systems', `${key}/0`, await runPinned('timeUsearch', { set, seconds }));
};
