import { mkdirSync } from 'node:fs';
import type { Plugin } from 'esbuild';
import type { Options } from 'tsup';
import { writeNotices } from './notices.ts';
import { leaveOutUnusedModules } from './unused-modules.ts';

/** What the npm package and the executables have in common. */
export function bundleOptions(outDir: string, plugins: Plugin[] = []): Options {
  mkdirSync(outDir, { recursive: true });
  return {
    outDir,
    format: 'cjs',
    target: 'node20.19',
    silent: true,
    removeNodeProtocol: false,
    // ssh2 uses node:crypto when its native add-on is missing.
    external: [/\.node$/],
    esbuildPlugins: [leaveOutUnusedModules, ...plugins, writeNotices(outDir)],
    esbuildOptions(options) {
      // import() becomes require(): it spares the start of the ES module loader, which an executable lacks.
      options.supported = { 'dynamic-import': false };
    },
  };
}
