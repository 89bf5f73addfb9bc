import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { readRecord } from '../../src/index.ts';
import { watchForLitter } from '../support/harness.ts';
import { pretend, shellWith, simulatedShell } from './shell.ts';

test('ls, status and ip follow a machine through stop, start, restart and kill', async () => {
  const { pve, cli } = await simulatedShell();
  const [{ address }] = await cli.json('create web');

  expect((await cli.ok('ip web')).stdout).toBe(`${address}\n`);
  expect(await cli.json('ip web')).toEqual({ name: 'web', address });
  expect(await cli.json('status web')).toEqual({ name: 'web', state: 'running', vmid: 100, node: 'pve1' });

  await cli.ok('stop web');
  expect((await cli.ok('ls')).stdout).toMatch(/\nweb +stopped +100 +pve1 +-\n$/);
  expect(await cli('ip web')).toEqual({
    code: 4,
    stdout: '',
    stderr: 'web is not running; start it with: pve-provision start web\n',
  });

  expect((await cli.ok('start web')).stderr).toContain(`web: Running at ${address}`);
  pve.requests.length = 0;
  await cli.ok('restart web');
  expect(pve.requestsTo(/status\/(shutdown|start)/)).toHaveLength(2);
  expect(await cli.json('ls')).toMatchObject([
    { name: 'web', state: 'running', address, sshUser: 'service' },
  ]);

  await cli.ok('kill web');
  expect((await cli.ok('status web')).stdout).toBe('stopped\n');
  await pve.deleteVm(100);
  expect((await cli.ok('status web')).stdout).toBe('gone\n');
  await cli.ok('rm -y web');
  expect(await cli.json('ls')).toEqual([]);
});

test('a new address is found and saved', async () => {
  const { pve, cli } = await simulatedShell();
  const [before] = await cli.json('create web');
  await pve.guests.get('web').changeAddress();
  const { address } = await cli.json('ip web');

  expect(address).not.toBe(before.address);
  expect(readRecord(cli.directoryOf('web')).address).toBe(address);
});

test('a group stands for its machines, and a damaged record hinders only its own', async () => {
  const { cli, machineNames } = await simulatedShell();
  await cli.ok('create web --count 2');
  await cli.ok('create db');
  writeFileSync(join(cli.directoryOf('db'), 'machine.json'), '{');

  await cli.ok('stop web');
  const listing = await cli('ls');
  expect(listing.code).toBe(2);
  expect(listing.stdout).toMatch(/db +- +error.*\nweb-1 +web +stopped.*\nweb-2 +web +stopped/);
  expect(listing.stderr).toContain('machine.json');

  await cli.ok('rm -y web');
  expect(machineNames()).toEqual(['db']);
  expect((await cli.ok('rm -y --force db')).stderr).toContain('its VM may still exist');
  expect(existsSync(cli.directoryOf('db'))).toBe(false);
});

test('an existing machine needs only the secret, and says so when it is missing', async () => {
  const { pve, cli } = await simulatedShell();
  await cli.ok('create web');
  const unset = Object.fromEntries(Object.keys(pve.env).map((name) => [name, undefined]));

  await cli.ok('status web', { ...unset, PVE_TOKEN_SECRET: pve.tokens.driver.secret });
  expect(await cli('status web', unset)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('set PVE_TOKEN_SECRET'),
  });
});

test('without a terminal, rm needs --yes', async () => {
  const { pve, cli, machineNames } = await simulatedShell();
  const noLitter = watchForLitter(pve);
  await cli.ok('create web');
  pretend(process, { stdin: new PassThrough() });

  expect(await cli('rm web')).toMatchObject({ code: 2, stderr: expect.stringContaining('add --yes') });
  expect((await cli('rm -y web typo')).code).toBe(2);
  expect(machineNames()).toEqual(['web']);
  await cli.ok('rm --yes web');
  await noLitter();
});

test('on a terminal, rm asks, and only a yes removes', async () => {
  const { cli, machineNames } = await simulatedShell();
  await cli.ok('create web');
  const stdin = () => pretend(process, { stdin: Object.assign(new PassThrough(), { isTTY: true }) });
  const answer = (typed: string) => {
    stdin();
    (process.stdin as unknown as PassThrough).end(typed);
    return cli('rm web');
  };

  for (const typed of ['\n', 'no\n', '']) {
    expect(await answer(typed)).toMatchObject({
      code: 130,
      stderr: expect.stringContaining('Destroy web and its disks? [y/N]'),
    });
  }
  expect(machineNames()).toEqual(['web']);
  expect((await answer('Y\n')).code).toBe(0);
  expect(machineNames()).toEqual([]);
});

test('a machine that could not be removed keeps its record', async () => {
  const { pve, cli } = await simulatedShell();
  await cli.ok('create web');
  pve.editVm(100, { protection: 1 });

  expect((await cli('rm -y web')).code).toBe(3);
  expect(await cli.json('ls')).toMatchObject([{ name: 'web', state: 'running' }]);
});

test.for(['status nobody', 'ip nobody', 'ssh nobody', 'ls nobody', 'stop no_body', 'rm -y ..', 'stop'])(
  '"%s" ends with 2',
  async (line) => {
    expect(await shellWith()(line)).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(/no machine|name a machine/),
    });
  },
);

test('--help and --version end with 0', async () => {
  const cli = shellWith();

  expect((await cli.ok('--version')).stdout).toBe('1.2.3\n');
  expect((await cli.ok('--help')).stdout).toMatch(/doctor[^]*template[^]*create/);
  expect((await cli.ok('template create --help')).stdout).not.toContain("the template's when unset");
});
