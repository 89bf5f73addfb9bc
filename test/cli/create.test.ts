import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { watchForLitter, writesTo } from '../support/harness.ts';
import { simulatedShell } from './shell.ts';

test('it tells each step in plain lines, and ends with a table and the SSH command', async () => {
  const { pve, cli } = await simulatedShell();
  const { stdout, stderr } = await cli.ok('create alpha');

  expect(stdout).toMatch(
    /^NAME +STATE +VMID +NODE +ADDRESS\nalpha +running +100 +pve1 +127[\d.]+\n\nLog in with: pve-provision ssh alpha\n$/,
  );
  expect(stderr).toContain('alpha: Waiting for cloud-init\n');
  expect(stderr).not.toContain('\u001b');

  const directory = cli.directoryOf('alpha');
  expect(readdirSync(directory).sort()).toEqual(['id_rsa', 'id_rsa.pub', 'known_hosts', 'machine.json']);
  expect(statSync(directory).mode & 0o777).toBe(0o700);
  for (const file of readdirSync(directory)) {
    expect(statSync(join(directory, file)).mode & 0o777).toBe(0o600);
    expect(readFileSync(join(directory, file), 'utf8')).not.toContain(pve.tokens.driver.secret);
  }
});

test('--count numbers the machines, and --parallel bounds how many are under way', async () => {
  const { cli, machineNames } = await simulatedShell();
  const { stdout, stderr } = await cli.ok('create web --count 4 --parallel 2 --json');

  expect(machineNames()).toEqual(['web-1', 'web-2', 'web-3', 'web-4']);
  expect(JSON.parse(stdout)).toMatchObject(
    machineNames().map((name) => ({ name, group: 'web', state: 'running' })),
  );
  let underWay = 0;
  const counts = [...stderr.matchAll(/: (Cloning the template|Ready at)/g)].map(
    ([, event]) => (underWay += event === 'Ready at' ? -1 : 1),
  );
  expect(Math.max(...counts)).toBe(2);
});

test('one failure leaves the others, and running it again creates only what is missing', async () => {
  const { pve, cli, machineNames } = await simulatedShell();
  pve.guests.behave((vm) => (vm.config.name === 'web-2' ? { cloudInitErrors: ['runcmd failed'] } : {}));
  const first = await cli('create web --count 3');

  expect(first.code).toBe(5);
  expect(first.stdout).toMatch(/web-1 +web +running.*\nweb-2 +- +error.*\nweb-3 +web +running/);
  expect(first.stderr).toMatch(/^web-2: Failed: .*cloud-init/m);
  expect(machineNames()).toEqual(['web-1', 'web-3']);
  expect(existsSync(cli.directoryOf('web-2'))).toBe(false);

  pve.guests.behave({});
  await pve.deleteVm(pve.vm('web-3').vmid);
  pve.requests.length = 0;
  const second = await cli.ok('create web --count 3');

  expect(second.stderr).toContain('web-1: Exists already (running)');
  expect(machineNames()).toEqual(['web-1', 'web-2', 'web-3']);
  expect(pve.requestsTo('/clone').map(({ params }) => params.name)).not.toContain('web-1');

  pve.requests.length = 0;
  await cli.ok('create web --count 3');
  expect(writesTo(pve)).toEqual([]);
});

test('a machine that was kept after a failure is not replaced until it is removed', async () => {
  const { pve, cli } = await simulatedShell({ guests: { cloudInitErrors: ['runcmd failed'] } });
  const noLitter = watchForLitter(pve);
  await cli('create web --keep-on-failure');

  expect((await cli.ok('status web')).stdout).toBe('failed\n');
  expect(await cli('create web')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('pve-provision rm web'),
  });
  await cli.ok('rm -y web');
  await noLitter();
});

test('a cause that many machines share is explained once', async () => {
  const { pve, cli } = await simulatedShell();
  pve.guests.behave((vm) => ({ cloudInitErrors: [vm.config.name === 'web-3' ? 'exit 2' : 'exit 1'] }));
  const { stdout, stderr } = await cli('create web --count 3');

  expect(stdout).toBe('');
  expect(stderr.match(/^Could not create \S+|^The same for .*/gm)).toEqual([
    'Could not create web-1',
    'The same for web-2.',
    'Could not create web-3',
  ]);
});

test('many machines at once draw no warning from Node', async () => {
  const { cli } = await simulatedShell();
  const { stderr } = await cli.spawn('create web --count 12 --parallel 12 --template missing');

  expect(stderr).toContain('The same for web-2, ');
  expect(stderr).not.toContain('Warning');
});

test('Ctrl-C rolls back what is under way, begins nothing more, and ends with 130', async () => {
  const { pve, cli } = await simulatedShell({ guests: { cloudInitHangs: true } });
  const noLitter = watchForLitter(pve);
  const creating = cli.spawn('create web --count 3 --parallel 1');
  await pve.guests.nextStarted();
  creating.child.kill('SIGINT');

  expect(await creating).toMatchObject({
    code: 130,
    stderr: expect.stringContaining('web-2: interrupted before'),
  });
  expect(pve.requestsTo('/clone')).toHaveLength(1);
  expect(await cli.json('ls')).toEqual([]);
  await noLitter();
});

test.for([
  ['create', 'name the machines to create'],
  ['create good ../bad', 'is not a host name'],
  ['create web --count 0', 'at least 1'],
  ['create web --count 1001', 'up to 1000'],
  ['create web --parallel some', 'whole number'],
  ['create web --memory lots', 'memory: expected a size'],
  ['create web --count 2 --ip 127.9.9.9/24', 'web-1 and web-2 would both get 127.9.9.9'],
  ['create web --memroy 2G', 'Did you mean --memory?'],
  ['craete web', 'Did you mean create?'],
])('"%s" is refused with 2, before any request', async ([line, complaint]) => {
  const { pve, cli } = await simulatedShell();

  expect(await cli(line)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(complaint) });
  expect(pve.requests).toEqual([]);
});

test('a mistyped flag does not repeat its value', async () => {
  const { cli } = await simulatedShell();
  const { stderr } = await cli('create web --token-secert=hunter2hunter2');

  expect(stderr).toContain("unknown option '--token-secert'");
  expect(stderr).not.toContain('hunter2');
});

test('a refusing Proxmox ends with 3, and a guest that is never reached with 4', async () => {
  const { pve, cli } = await simulatedShell({ guests: { boots: false } });

  expect((await cli('create web', { PVE_TOKEN_SECRET: 'wrong-secret' })).code).toBe(3);
  expect((await cli('create web --timeout 3')).code).toBe(4);
  await pve.setApiOnline('pve1', false);
  expect((await cli('create web --timeout 1')).code).toBe(3);
});

test('--debug shows the requests, without the secret', async () => {
  const { pve, cli } = await simulatedShell();
  const { stderr } = await cli.ok('create web --debug');

  expect(stderr).toMatch(/web: .*POST .*\/clone/);
  expect(stderr).not.toContain(pve.tokens.driver.secret);
});
