// The figures of docs/bucket.md, as JSON Lines on standard output. It starts a store of its own on this machine.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import install from '../../test/cluster/install.js';
import { STORES } from '../../test/cluster/servers.js';
import { hardware } from '../jobs/machine.js';
import { measureBackups, measureLoad, measureSearches, measureUpserts } from './measures.js';

const MEASURES = { searches: measureSearches, upserts: measureUpserts, load: measureLoad, backups: measureBackups };

const { values } = parseArgs({
  options: {
    store: { type: 'string', default: 'minio' },
    records: { type: 'string', default: '50000' },
    only: { type: 'string', multiple: true, default: Object.keys(MEASURES) },
  },
});
const records = Number(values.records);
const isKnown = Object.hasOwn(STORES, values.store) && values.only.every((name) => Object.hasOwn(MEASURES, name));
if (!isKnown || !Number.isInteger(records) || records < 5000) {
  console.error(
    `Usage: npm run bucket -- [--store minio|seaweedfs] [--records 5000+] [--only ${Object.keys(MEASURES).join('|')}]`,
  );
  process.exit(2);
}
install();
mkdirSync('work', { recursive: true });
const work = mkdtempSync(join('work', 'bucket-'));
const server = await STORES[values.store as keyof typeof STORES]();
try {
  console.log(JSON.stringify({ hardware: hardware(), store: values.store, records }));
  for (const [name, measure] of Object.entries(MEASURES)) {
    if (values.only.includes(name)) console.log(JSON.stringify({ [name]: await measure({ server, work, records }) }));
  }
} finally {
  await server.stop();
  rmSync(work, { recursive: true, force: true });
}
