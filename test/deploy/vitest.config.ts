import { defineConfig } from 'vitest/config';

// This needs Kubernetes' own programs, so it has a command of its own: npm run test:chart.
export default defineConfig({
  test: { include: ['test/deploy/*.check.ts'], testTimeout: 120_000, hookTimeout: 900_000 },
});
