import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { generateKeyPair } from '../../src/guest/keys.ts';
import { writesTo } from '../support/harness.ts';
import { simulatedShell } from './shell.ts';

test('it shows one plan for machines that are alike, and changes nothing', async () => {
  const { pve, cli } = await simulatedShell();
  await cli.ok('create old');
  pve.requests.length = 0;
  const { stdout } = await cli.ok('create old a b --dry-run --memory 4G --disk-size 10G');

  expect(stdout).toContain('created again only if gone: old\n');
  expect(stdout).toContain('Would create a, b in pool rancher:\n  on pve1: a linked clone of template 9000');
  expect(stdout).toContain('memory: 4096');
  expect(stdout).toContain('scsi0: (grown to 10240 MiB)');
  expect(writesTo(pve)).toEqual([]);
  expect(existsSync(cli.directoryOf('a'))).toBe(false);
});

test('it fails as the create would', async () => {
  const { cli } = await simulatedShell();

  expect(await cli('create a --dry-run --disk-size 1G')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('disk-size'),
  });
});

test.for(['', '--json'])('the user-data is shown with its secrets masked %s', async (flag) => {
  const { pve, cli } = await simulatedShell();
  const { privateKey, publicKey } = generateKeyPair();
  const indented = (text: string) => text.trim().replace(/^/gm, '      ');
  const userData = cli.write(
    'user-data',
    `#cloud-config
packages: [nginx]
password: hidden1
ssh_authorized_keys: [${publicKey}]
chpasswd:
  list: |
    root:hidden2
  users:
    - { name: ann, password: hidden3, type: text }
users:
  - name: bob
    hashed_passwd: $6$hidden4
rh_subscription:
  password: |
    hidden5
write_files:
  - path: /root/key
    content: |
${indented(privateKey)}
  - path: /root/short
    encoding: b64
    content: ${btoa('hidden6')}
  - path: /root/long
    content: !!binary |
${indented(`${'QUJD'.repeat(19)}\nhidden7=`)}
runcmd:
  - join --token hidden8
  - git clone https://ann:hidden9@127.0.0.1/repo
  - echo ${pve.tokens.driver.secret}
`,
  );
  const { stdout } = await cli.ok(
    `create a --dry-run --cloud-config ${userData} --vm-config cipassword=hidden10 ${flag}`,
  );

  expect(stdout).toContain('packages: [nginx]');
  expect(stdout).toContain(publicKey);
  expect(stdout.match(/hidden\d+|PRIVATE KEY|QUJD/g)).toBeNull();
  expect(stdout).not.toContain(btoa('hidden6'));
  expect(stdout).not.toContain(pve.tokens.driver.secret);
});
