import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/sweep/**/*.test.ts'],
    // A case that hangs a request mostly waits, but the files would starve each other of CPU.
    maxConcurrency: 6,
    fileParallelism: false,
    testTimeout: 180_000,
  },
});
