import { mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig } from 'tsup';
import { bundleOptions } from './scripts/bundle/options.ts';
import { linkSeparatePackages, separatePackageEntries } from './scripts/bundle/separate-packages.ts';

// Files are written here and then renamed into dist, so that a running plugin never meets half of one.
const staging = join('.cache', `build-${process.pid}`);
process.once('exit', () => rmSync(staging, { recursive: true, force: true }));

export default defineConfig({
  ...bundleOptions(staging, [linkSeparatePackages]),
  entry: { main: 'src/main.ts', index: 'src/index.ts', ...separatePackageEntries },
  async onSuccess() {
    mkdirSync('dist', { recursive: true });
    for (const file of readdirSync(staging)) renameSync(join(staging, file), join('dist', file));
  },
});
