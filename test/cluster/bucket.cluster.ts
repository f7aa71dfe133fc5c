import { afterAll, beforeAll, describe } from 'vitest';
import { testBackups } from '../vault/bucket/backups.js';
import { testContract } from '../vault/bucket/contract.js';
import { testFaults, testHostileStore } from '../vault/bucket/sweeps.js';
import { SHORT, STORES } from './servers.js';

describe.each(SHORT ? ['minio'] : Object.keys(STORES))('a bucket of %s', (name) => {
  let server: Awaited<ReturnType<typeof STORES.minio>>;
  beforeAll(async () => {
    server = await STORES[name]();
  });
  afterAll(() => server?.stop());

  testContract(() => server);
  if (SHORT) return;
  testBackups(() => server, { points: 8 });
  testFaults(() => server, { points: 2 });
  testHostileStore(() => server, { edits: 30 });
});
