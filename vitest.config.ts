import { defineConfig } from 'vitest/config';

// Each folder named here needs more than Node, and has a config and an npm script of its own.
const OTHER_RINGS = ['lab', 'live', 'conformance', 'release', 'sweep'];

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: OTHER_RINGS.map((ring) => `test/${ring}/**`),
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
