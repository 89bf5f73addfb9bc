import { mkdirSync } from 'node:fs';
import type { Options } from 'tsup';
import { writeNotices } from './notices.ts';
import { leaveOutUnusedModules } from './unused-modules.ts';

/** Both builds are CommonJS, and never start the ES module loader: it is slow, and fails beside a code cache. */
export const IMPORT_AS_REQUIRE = { 'dynamic-import': false };

/** What the npm package and the executables have in common. */
export function bundleOptions(outDir: string): Options {
  mkdirSync(outDir, { recursive: true });
  return {
    outDir,
    target: 'node20.19',
    silent: true,
    removeNodeProtocol: false,
    // ssh2 uses node:crypto when its native add-on is missing.
    external: [/\.node$/],
    esbuildPlugins: [leaveOutUnusedModules, writeNotices(outDir)],
  };
}
