import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { buildIso } from '../../src/cloud-init/iso9660.ts';

const files = {
  'meta-data': Buffer.from('instance-id: one\n'),
  'network-config': randomBytes(2048),
  'user-data': randomBytes(300_001),
  'vendor-data': Buffer.alloc(0),
};
const directory = mkdtempSync(join(tmpdir(), 'iso-'));
const iso = join(directory, 'seed.iso');
writeFileSync(iso, buildIso('cidata', files));
afterAll(() => rmSync(directory, { recursive: true }));

const run = (command, ...args) => execFileSync(command, args, { stdio: 'pipe' });

it('blkid finds the type and label that cloud-init looks for', () => {
  const tags = run('/sbin/blkid', '--probe', '--output', 'export', iso).toString().split('\n');
  expect(tags).toEqual(expect.arrayContaining(['TYPE=iso9660', 'LABEL=cidata']));
});

it('xorriso extracts every file without a warning', () => {
  const target = join(directory, 'extracted');
  run('xorriso', '-return_with', 'WARNING', '32', '-osirrox', 'on', '-indev', iso, '-extract', '/', target);
  expect(readdirSync(target).toSorted()).toEqual(Object.keys(files));
  for (const [name, content] of Object.entries(files)) {
    expect(readFileSync(join(target, name)).equals(content), name).toBe(true);
  }
});

it('isoinfo reads every file through Joliet', () => {
  for (const [name, content] of Object.entries(files)) {
    expect(run('isoinfo', '-J', '-i', iso, '-x', `/${name}`).equals(content), name).toBe(true);
  }
});
