import { defineConfig } from 'vitest/config';

// These tests need real servers from conda-forge, so they have a command of their own: npm run test:cluster.
export default defineConfig({
  test: {
    include: ['test/cluster/*.cluster.ts'],
    globalSetup: 'test/cluster/install.ts',
    fileParallelism: false,
    testTimeout: 1_800_000,
    hookTimeout: 120_000,
  },
});
