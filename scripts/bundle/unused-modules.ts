import { readFile } from 'node:fs/promises';
import type { Plugin } from 'esbuild';

/**
 * What the bundled packages load at start for features that we never use. Loading axios's fetch
 * adapter alone starts Node's whole fetch implementation.
 */
const UNUSED_IMPORTS: Record<string, string[]> = {
  axios: ['./fetch.js', 'form-data', 'follow-redirects', 'https-proxy-agent', 'http2'],
  ssh2: ['./server.js', './keygen.js', './http-agents.js', 'cpu-features'],
  'node-ssh': ['make-dir', 'sb-scandir'],
};

/** Replaces each unused module with a function that throws, so that starting to use one fails plainly. */
export const leaveOutUnusedModules: Plugin = {
  name: 'leave-out-unused-modules',
  setup(build) {
    build.onResolve({ filter: /./ }, ({ path, importer }) => {
      const owner = /.*node_modules[\\/]([^\\/]+)/.exec(importer)?.[1] ?? '';
      return UNUSED_IMPORTS[owner]?.includes(path) ? { path, namespace: 'left-out' } : undefined;
    });
    build.onLoad({ filter: /./, namespace: 'left-out' }, ({ path }) => ({
      contents: `module.exports = function () { throw new Error('${path} is left out of this build'); };`,
    }));
    // Reading the global FormData starts fetch as well, and axios reads it only to recognise such bodies.
    build.onLoad({ filter: /axios[\\/]lib[\\/]utils\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replaceAll('G.FormData', 'undefined'),
    }));
  },
};
