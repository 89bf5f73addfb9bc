import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/conformance/**/*.test.ts'],
    testTimeout: 120_000,
    // Compiling the Go programs with an empty module cache takes minutes.
    hookTimeout: 600_000,
  },
});
