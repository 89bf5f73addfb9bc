import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// Each folder named here needs more than Node, and has a config and an npm script of its own.
const OTHER_RINGS = ['lab', 'live', 'conformance', 'release', 'sweep'];

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: OTHER_RINGS.map((ring) => `test/${ring}/**`),
    // Most tests wait on sockets and timers, so even two cores have room for more files than that.
    maxWorkers: Math.max(3, availableParallelism()),
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
