import { rmSync } from 'node:fs';
import { transform } from 'esbuild';
import { defineConfig } from 'tsup';
import { bundleOptions, IMPORT_AS_REQUIRE } from './scripts/bundle/options.ts';
import { publish } from './scripts/bundle/publish.ts';

const staging = `.cache/build-${process.pid}`;
process.once('exit', () => rmSync(staging, { recursive: true, force: true }));

async function toCommonJs(chunk: string): Promise<{ code: string }> {
  const { code } = await transform(chunk, {
    format: 'cjs',
    platform: 'node',
    banner: "'use strict';",
    supported: IMPORT_AS_REQUIRE,
  });
  return { code };
}

export default defineConfig({
  ...bundleOptions(staging),
  entry: ['src/main.ts', 'src/index.ts'],
  // What sits behind an import() gets a file of its own, which Node parses only when it is needed.
  splitting: true,
  // esbuild splits only ES modules. tsup's own conversion of those would rewrite class fields as well.
  format: 'esm',
  outExtension: () => ({ js: '.cjs' }),
  plugins: [{ name: 'to-commonjs', renderChunk: toCommonJs }],
  onSuccess: async () => publish(staging, 'dist'),
});
