import { defineConfig } from 'vitest/config';

// Run by scripts/arm.sh. Vitest itself stays on this machine's Node, and forks the emulated one for the tests.
if (!process.env.ONYX_EMULATED_NODE) throw new Error('Run these tests with "npm run test:arm".');
process.execPath = process.env.ONYX_EMULATED_NODE;

export default defineConfig({
  test: {
    include: ['test/kernels/*.test.ts', 'test/platforms/*.check.ts'],
    // qemu-user has no io_uring.
    exclude: ['test/kernels/ring.test.ts'],
    pool: 'forks',
    // Starting Node is the slowest part of emulating it.
    isolate: false,
    maxWorkers: 1,
    testTimeout: 300_000,
  },
});
