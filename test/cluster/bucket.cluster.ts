import { afterAll, beforeAll, describe } from 'vitest';
import { testContract } from '../vault/bucket/contract.js';
import { SHORT, STORES } from './servers.js';

describe.each(SHORT ? ['minio'] : Object.keys(STORES))('a bucket of %s', (name) => {
  let server: Awaited<ReturnType<typeof STORES.minio>>;
  beforeAll(async () => {
    server = await STORES[name]();
  });
  afterAll(() => server?.stop());

  testContract(() => server);
});
