import { fileURLToPath } from 'node:url';
import type { Plugin } from 'esbuild';

/** Packages large enough for a file of their own, which Node parses only when it is first required. */
const SEPARATE_PACKAGES = [
  'axios',
  'commander',
  'log-update',
  'micro-key-producer/ssh.js',
  'node-ssh',
  'postal-mime',
  'ssh2',
  'yaml',
];

// No content hash: a process that started before a rebuild must still find its files after it.
const entryName = (specifier: string): string => `vendor-${specifier.split('/')[0]}`;

export const separatePackageEntries = Object.fromEntries(
  SEPARATE_PACKAGES.map((specifier) => [entryName(specifier), fileURLToPath(import.meta.resolve(specifier))]),
);

export const linkSeparatePackages: Plugin = {
  name: 'link-separate-packages',
  setup(build) {
    build.onResolve({ filter: /./ }, ({ path, namespace }) => {
      if (namespace === 'separate') return { path, external: true };
      return SEPARATE_PACKAGES.includes(path) ? { path: entryName(path), namespace: 'separate' } : undefined;
    });
    // Imported directly from our ES modules, the file's whole exports object would be its default export.
    build.onLoad({ filter: /./, namespace: 'separate' }, ({ path }) => ({
      contents: `export * from './${path}.cjs'; export { default } from './${path}.cjs';`,
    }));
  },
};
