import { defineConfig } from 'vitest/config';

// This installs Transformers.js and downloads a model, so it has a command of its own: npm run test:model.
export default defineConfig({
  test: { include: ['test/text/real/*.check.ts'], testTimeout: 300_000, hookTimeout: 600_000, reporters: 'verbose' },
});
