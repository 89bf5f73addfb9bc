import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { OPTIONS } from '../../src/options/table.ts';
import { shellWith } from './shell.ts';

const ELF = '\u007fELF and the rest';
const ADDRESS = 'https://127.0.0.1:8443/docker-machine-driver-pve';

async function manifestFor(url: string, content = ELF) {
  const cli = shellWith();
  return cli(`rancher-manifest --url ${url} --binary ${cli.write('driver', content)}`);
}

test("as built, it names the driver pve, with the file's checksum and the URL's host", async () => {
  const cli = shellWith();
  const { stdout } = await cli.spawn(
    `rancher-manifest --url ${ADDRESS} --binary ${cli.write('driver', ELF)}`,
  );

  expect(parse(stdout)).toMatchObject({
    kind: 'NodeDriver',
    metadata: { name: 'pve' },
    spec: {
      url: ADDRESS,
      checksum: createHash('sha256').update(ELF).digest('hex'),
      whitelistDomains: ['127.0.0.1'],
      active: true,
      addCloudCredential: true,
    },
  });
});

test('every secret is a private credential, and only url is demanded', async () => {
  const { annotations } = parse((await manifestFor(ADDRESS)).stdout).metadata;
  const [visible, hidden, optional, masked] = [
    'publicCredential',
    'privateCredential',
    'optionalCredential',
    'password',
  ].map((kind) => annotations[`${kind}Fields`].split(','));

  expect(hidden).toEqual(OPTIONS.filter(({ secret }) => secret).map(({ field }) => field));
  expect(masked).toEqual(hidden);
  expect(visible).toEqual(expect.arrayContaining(['url', 'tokenId', 'insecureTls', 'caCert']));
  expect([...visible, ...hidden].filter((field) => !optional.includes(field))).toEqual(['url']);
  expect(annotations['nodedriver.cattle.io/file-to-field-aliases']).toContain('cloudConfig:cloudConfig');
});

test.for([
  ['docker-machine-driver-pve', ELF, 'expected an http:// or https:// address'],
  ['https://127.0.0.1/driver', ELF, 'Rancher names the driver after the file'],
  ['https://127.0.0.1/docker-machine-driver-pve2', ELF, 'Rancher names the driver after the file'],
  [ADDRESS, '#!/usr/bin/env node', 'it is a script, which Rancher refuses'],
])('it refuses what Rancher would not install: %s', async ([url, content, complaint]) => {
  expect(await manifestFor(url, content)).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(complaint),
  });
});
