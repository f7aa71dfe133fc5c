// The figures of docs/tenants.md, as JSON on standard output.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { hardware, pathOf } from '../jobs/machine.js';
import { run } from '../jobs/run.js';
import { addPeople, timeCalls, timeStarts } from './collections.js';
import { fillWithIdle } from './fill.js';
import { makeHome } from './home.js';
import { measureShared } from './shared.js';

const FEW = 100;

const { values } = parseArgs({
  options: {
    data: { type: 'string' },
    collections: { type: 'string', default: '100000' },
    only: { type: 'string' },
  },
});
if (
  !values.data ||
  ![undefined, 'collections', 'shared'].includes(values.only) ||
  !(Number(values.collections) >= 1000)
) {
  console.error('Usage: npm run tenants -- --data SETS [--collections 1000_OR_MORE] [--only collections|shared]');
  process.exit(2);
}
const sets = pathOf(values.data);

async function measureCollections(work: string, count: number): Promise<object> {
  const [empty, few, many] = ['empty', 'few', 'many'].map((name) => makeHome(work, name));
  const people = Math.max(FEW, count / 100);
  await addPeople(few, sets, FEW);
  await fillWithIdle(many, count - people);
  await addPeople(many, sets, people);
  execFileSync('sync', ['--file-system', work]);
  return {
    count,
    calls: await timeCalls({ few, many }, FEW),
    secondsUntilReady: await timeStarts({ empty, many }),
    inTurn: await run('useInTurn', { home: many, people }),
  };
}

mkdirSync('work', { recursive: true });
const work = resolve(mkdtempSync(join('work', 'tenants-')));
try {
  const collections = values.only === 'shared' ? undefined : await measureCollections(work, Number(values.collections));
  const shared = [];
  for (const count of values.only === 'collections' ? [] : [100_000, 1_000_000]) {
    shared.push(await measureShared(makeHome(work, `shared-${count}`), sets, count));
  }
  console.log(JSON.stringify({ hardware: hardware(), collections, shared }, undefined, 2));
} finally {
  rmSync(work, { recursive: true });
}
