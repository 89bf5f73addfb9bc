import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Plugin } from 'esbuild';

export const NOTICES_FILE = 'THIRD-PARTY-NOTICES.txt';

/** Writes the licence of every package that has code in the bundle beside it. */
export const writeNotices = (directory: string): Plugin => ({
  name: 'write-notices',
  setup(build) {
    build.initialOptions.metafile = true;
    build.onEnd(({ metafile }) => {
      if (!metafile) return;
      const packages = Object.keys(metafile.inputs).flatMap(
        (input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
      );
      writeFileSync(
        join(directory, NOTICES_FILE),
        [...new Set(packages)].toSorted().map(noticeOf).join('\n'),
      );
    });
  },
});

export function notice(title: string, licence: string): string {
  return `${'='.repeat(80)}\n${title}\n\n${licence.trim()}\n`;
}

function noticeOf(packageDirectory: string): string {
  const read = (file: string): string => readFileSync(join(packageDirectory, file), 'utf8');
  const { name, version, license, author } = JSON.parse(read('package.json'));
  const licenceFile = readdirSync(packageDirectory).find((file) => /^licen[cs]e/i.test(file));
  if (!licenceFile && !license) throw new Error(`${name} is bundled but states no licence`);
  const declared = `Licence: ${license}. Author: ${author?.name ?? author ?? 'not stated'}.`;
  return notice(`${name} ${version}`, licenceFile ? read(licenceFile) : declared);
}
