import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/release/**/*.test.ts'],
    // Emulated processors are slow, and an install from git first installs every build tool.
    testTimeout: 300_000,
    hookTimeout: 600_000,
  },
});
