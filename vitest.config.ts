import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, sep } from 'node:path';
import { defineConfig } from 'vitest/config';

// Each folder named here needs more than Node, and has a config and an npm script of its own.
const OTHER_RINGS = ['lab', 'live', 'conformance', 'release', 'sweep'];

// Mocks, fake clocks and stubbed variables would outlast their file; cli/shell.ts makes some for its users.
const CHANGES_THE_PROCESS = /\bvi\s*\.(?!waitFor|waitUntil|fn\b)|\/shell\.ts'/;

const root = import.meta.dirname;
const files = readdirSync(join(root, 'test'), { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.test.ts') && !OTHER_RINGS.includes(path.split(sep)[0]))
  .map((path) => join('test', path));
const isolated = files.filter((path) => CHANGES_THE_PROCESS.test(readFileSync(join(root, path), 'utf8')));
const shared = files.filter((path) => !isolated.includes(path));

export default defineConfig({
  test: {
    projects: [
      // These load the simulator and the core once for each worker, not once for each file.
      { extends: true, test: { name: 'shared', include: shared, isolate: false } },
      { extends: true, test: { name: 'isolated', include: isolated } },
    ],
    reporters: 'minimal',
    // Most tests wait on sockets and timers, so even two cores have room for more files than that.
    maxWorkers: Math.max(3, availableParallelism()),
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
