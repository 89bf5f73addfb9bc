import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/scenarios/*.scenario.ts'],
    globalSetup: 'test/live/prepare.ts',
    reporters: 'verbose',
    // Two guests boot at a time.
    maxWorkers: 2,
    testTimeout: 1_800_000,
    hookTimeout: 300_000,
  },
});
