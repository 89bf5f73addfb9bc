import { describe, expect, it } from 'vitest';
import { buildIso } from '../../src/cloud-init/iso9660.ts';

const SECTOR = 2048;
const sector = (image, index) => image.subarray(index * SECTOR, (index + 1) * SECTOR);
const utf16 = (bytes) => new TextDecoder('utf-16be').decode(bytes);
const emptyFiles = (names) => Object.fromEntries(names.map((name) => [name, Buffer.alloc(0)]));
const longNames = (count) => Array.from({ length: count }, (_, index) => `${index}`.padStart(64, 'n'));

function jolietFiles(image) {
  const root = sector(image, sector(image, 17).readUInt32LE(158));
  const files = [];
  for (let at = 0; root[at]; at += root[at]) {
    const start = root.readUInt32LE(at + 2) * SECTOR;
    const content = image.subarray(start, start + root.readUInt32LE(at + 10));
    if (root[at + 25] === 0) files.push([utf16(root.subarray(at + 33, at + 33 + root[at + 32])), content]);
  }
  return files;
}

describe('buildIso', () => {
  it('lists files in order under their own names, whatever their size', () => {
    const files = {
      'user-data': Buffer.alloc(SECTOR + 1, 'u'),
      'meta-data': Buffer.alloc(0),
      'network-config': Buffer.alloc(SECTOR, 'n'),
    };
    expect(jolietFiles(buildIso('cidata', files))).toEqual(
      ['meta-data', 'network-config', 'user-data'].map((name) => [name, files[name]]),
    );
  });

  it('labels both volumes and states its size, in whole pages', () => {
    const image = buildIso('cidata', emptyFiles(['a', 'b']));
    expect(sector(image, 16).toString('ascii', 40, 72).trimEnd()).toBe('cidata');
    expect(utf16(sector(image, 17).subarray(40, 72)).trimEnd()).toBe('cidata');
    expect(sector(image, 16).readUInt32LE(80) * SECTOR).toBe(image.length);
    expect(image.length % 4096).toBe(0);
  });

  it('holds twelve files with the longest names, and refuses a thirteenth', () => {
    expect(jolietFiles(buildIso('cidata', emptyFiles(longNames(12))))).toHaveLength(12);
    expect(() => buildIso('cidata', emptyFiles(longNames(13)))).toThrow('at most 12 files');
  });

  it.each(['', 'a/b', 'a;1', 'ends.', 'n'.repeat(65)])('refuses the file name "%s"', (name) => {
    expect(() => buildIso('cidata', emptyFiles([name]))).toThrow('cannot be the name of a file');
  });

  it.each(['', 'two words', 'l'.repeat(17)])('refuses the label "%s"', (label) => {
    expect(() => buildIso(label, {})).toThrow('An ISO label is');
  });
});
