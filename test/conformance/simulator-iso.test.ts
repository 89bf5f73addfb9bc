import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readIso } from '../simulator/index.ts';

const files = {
  'meta-data': Buffer.from('{}'),
  'user-data': Buffer.alloc(5000, 'u'),
  'network-config': Buffer.alloc(0),
};

test.each([
  ['Rock Ridge', ['-R']],
  ['Joliet', ['-J', '--norock']],
])("the simulated guests read xorriso's %s names", (_, flags) => {
  const directory = mkdtempSync(join(tmpdir(), 'seed-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(directory, name), bytes);
  const image = execFileSync('xorriso', ['-as', 'mkisofs', '-V', 'CIDATA', ...flags, directory], {
    stdio: 'pipe',
  });
  expect(readIso(image)).toEqual({ label: 'CIDATA', files });
});
