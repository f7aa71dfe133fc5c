// The figures of docs/text-search.md, as JSON on standard output.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { hardware, pathOf } from '../jobs/machine.js';
import { measureCosts } from './passages.js';
import { measureQuality, readClaims } from './scifact.js';

const { values } = parseArgs({
  options: { data: { type: 'string' }, scifact: { type: 'string' }, only: { type: 'string' } },
});
if (!values.data || !values.scifact || ![undefined, 'quality', 'costs'].includes(values.only)) {
  console.error('Usage: npm run text -- --data SETS --scifact FOLDER [--only quality|costs]');
  process.exit(2);
}
const [sets, scifact] = [pathOf(values.data), pathOf(values.scifact)];
mkdirSync('work', { recursive: true });
const work = mkdtempSync(join('work', 'text-'));
try {
  const quality = values.only === 'costs' ? undefined : await measureQuality(scifact, sets, work);
  const costs = values.only === 'quality' ? undefined : await measureCosts(sets, readClaims(scifact), work);
  console.log(JSON.stringify({ hardware: hardware(), quality, costs }, null, 2));
} finally {
  rmSync(work, { recursive: true, force: true });
}
