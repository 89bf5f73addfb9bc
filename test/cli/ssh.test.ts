// OpenSSH and Ansible themselves are in test/conformance/command-line.test.ts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readRecord } from '../../src/index.ts';
import { simulatedShell } from './shell.ts';

async function withRecordingSsh() {
  const { pve, cli } = await simulatedShell();
  const [{ address }] = await cli.json('create web');
  cli.write('bin/ssh', `#!/bin/sh\nprintf '%s ' "$@" > ${cli.home}/arguments\nexit 7\n`, 0o755);
  const ssh = (line: string, env = {}) => cli(`ssh ${line}`, { PATH: join(cli.home, 'bin'), ...env });
  return { pve, cli, address, ssh, given: () => readFileSync(join(cli.home, 'arguments'), 'utf8').trim() };
}

test("ssh pins the host key, passes the command whole, and returns the command's exit code", async () => {
  const { cli, address, ssh, given } = await withRecordingSsh();
  const knownHosts = join(cli.directoryOf('web'), 'known_hosts');

  expect((await ssh('web ls -l --debug')).code).toBe(7);
  expect(given()).toContain(`UserKnownHostsFile="${knownHosts}"`);
  expect(given()).toContain('-o HostKeyAlias=web -o StrictHostKeyChecking=yes');
  expect(given().split(' -- ')[1]).toBe(`${address} ls -l --debug`);
  expect(readFileSync(knownHosts, 'utf8')).toBe(`web ${readRecord(cli.directoryOf('web')).hostKey}\n`);

  expect(await ssh('web', { PATH: cli.home })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('install OpenSSH'),
  });
});

test('ssh uses the last known address without credentials, or when Proxmox refuses', async () => {
  const { pve, address, ssh, given } = await withRecordingSsh();
  pve.requests.length = 0;

  expect(await ssh('web', { PVE_TOKEN_SECRET: undefined })).toMatchObject({ code: 7, stderr: '' });
  expect(pve.requests).toEqual([]);
  expect(await ssh('web', { PVE_TOKEN_SECRET: 'revoked' })).toMatchObject({
    code: 7,
    stderr: expect.stringContaining('using its last known address'),
  });
  expect(given()).toContain(address);
});

test('inventory groups the running machines under names that Ansible takes', async () => {
  const { pve, cli } = await simulatedShell();
  const config = cli.write('fleet.yaml', 'groups:\n  web-tier: { count: 2 }\n  db: { ssh-user: dba }');
  const [{ address, sshKey }] = await cli.json(`create --config ${config}`);
  await cli.ok('stop web-tier-2');
  const { stdout, stderr } = await cli.ok('inventory');
  const { all } = parse(stdout);

  expect(all.children).toEqual({
    web_tier: { hosts: { 'web-tier-1': {} } },
    db_group: { hosts: { db: {} } },
  });
  expect(all.hosts['web-tier-1']).toEqual({
    ansible_host: address,
    ansible_port: pve.sshPort,
    ansible_user: 'service',
    ansible_ssh_private_key_file: sshKey,
    ansible_ssh_common_args: expect.stringContaining('HostKeyAlias=web-tier-1'),
  });
  expect(all.hosts.db.ansible_user).toBe('dba');
  expect(stderr).toBe('web-tier-2: left out, as it is not running\n');
  expect(Object.keys((await cli.json('inventory db')).all.hosts)).toEqual(['db']);
});
