import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { formatMarker, uploadName } from '../../src/machine/marker.ts';
import { watchForLitter, writesTo } from '../support/harness.ts';
import { shellWith, simulatedShell } from './shell.ts';

const HOUR_MS = 3_600_000;

/** A create in a process of its own, which has started its guest and waits for it. */
async function createInProgress() {
  const shell = await simulatedShell({ guests: { cloudInitHangs: true } });
  const noLitter = watchForLitter(shell.pve);
  const creating = shell.cli.spawn('create web');
  await shell.pve.guests.nextStarted();
  const kill = () => creating.child.kill('SIGKILL') && creating;
  return { ...shell, noLitter, kill };
}

test('a create is left alone while it runs; once it is dead, its leftovers are listed, and removed when told', async () => {
  const { pve, cli, noLitter, kill } = await createInProgress();

  expect(await cli.json('prune --yes')).toEqual([]);
  expect(await shellWith(pve.env).json('prune --yes')).toEqual([]);
  expect((await cli.ok('status web')).stdout).toBe('creating\n');
  for (const line of ['rm -y web', 'create web'])
    expect(await cli(line)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('web is being created by'),
    });

  await kill();
  pve.requests.length = 0;
  const listing = await cli.ok('prune');
  expect(listing.stdout).toMatch(/VM 100 \(web\) +pve1 +no\nlocal:iso\/docker-machine-seed-\S+ +pve1 +no\n/);
  expect(listing.stderr).toContain('--yes');
  expect(writesTo(pve)).toEqual([]);

  expect(await cli.json('prune --yes')).toMatchObject([
    { kind: 'vm', removed: true },
    { kind: 'file', removed: true },
  ]);
  expect(await cli.json('ls')).toEqual([]);
  await noLitter();
});

test('a create on another host that shares the state directory is not taken for dead until its time is up', async () => {
  const { cli, kill } = await createInProgress();
  await kill();
  const path = join(cli.directoryOf('web'), 'machine.json');
  const record = JSON.parse(readFileSync(path, 'utf8'));
  const claim = (changes: object) =>
    writeFileSync(path, JSON.stringify({ ...record, creator: { ...record.creator, ...changes } }));

  claim({ host: 'elsewhere' });
  expect(await cli.json('prune')).toEqual([]);
  claim({ host: 'elsewhere', until: Date.now() - 1 });
  expect(await cli.json('prune')).toHaveLength(2);
});

test('running a killed create again replaces its half-made machine', async () => {
  const { pve, cli, kill, machineNames } = await createInProgress();
  await kill();
  pve.guests.behave({});

  expect((await cli.ok('status web')).stdout).toBe('unfinished\n');
  await cli.ok('create web');
  expect(machineNames()).toEqual(['web']);
  expect(pve.volumes('iso')).toEqual([]);
});

test("with no record, it takes only what is past its time: no finished or kept machine, user's clone or other ISO", async () => {
  const { pve, cli } = await simulatedShell();
  pve.guests.behave((vm) => (vm.config.name === 'kept' ? { cloudInitErrors: ['runcmd failed'] } : {}));
  await cli('create finished kept --keep-on-failure');
  const halfMade = (vmid: number, id: string, until: number) =>
    pve.addVm({
      vmid,
      pool: pve.pool,
      config: { description: formatMarker({ id, vmid, state: 'creating', until }) },
    });
  const seed = (id: string, ageMs: number) =>
    pve.addVolume(`local:iso/${uploadName('seed', id, HOUR_MS, 'iso')}`, {
      ctime: Math.floor((Date.now() - ageMs) / 1000),
    }).volid;
  const [dead, slow, orphaned, attached] = ['a', 'b', 'c', 'd'].map((digit) => digit.repeat(32));
  halfMade(200, dead, Date.now() - HOUR_MS);
  halfMade(201, slow, Date.now() + HOUR_MS);
  seed(slow, HOUR_MS / 2);
  pve.cloneVm(200, { vmid: 202, config: { ide2: `${seed(attached, 2 * HOUR_MS)},media=cdrom` } });
  pve.addVolume('local:iso/debian.iso', { ctime: 1 });
  const orphan = seed(orphaned, 2 * HOUR_MS);

  expect(await shellWith(pve.env).json('prune --yes')).toMatchObject([{ vmid: 200 }, { volume: orphan }]);
  expect(
    pve
      .vms()
      .map(({ vmid }) => vmid)
      .sort(),
  ).toEqual([100, 101, 201, 202, 9000]);
  expect(pve.volumes('iso')).toHaveLength(3);
  expect((await cli.ok('prune')).stderr).toBe('Nothing to prune.\n');
});

test('what cannot be removed is reported, and the rest still goes', async () => {
  const { pve, cli } = await simulatedShell();
  for (const vmid of [200, 201]) {
    const description = formatMarker({ id: String(vmid), vmid, state: 'creating', until: 1000 });
    pve.addVm({ vmid, pool: pve.pool, config: { description, protection: vmid === 200 ? 1 : null } });
  }
  const { code, stdout, stderr } = await cli('prune -y');

  expect(code).toBe(3);
  expect(stdout).toMatch(/VM 200 .* no\nVM 201 .* yes\n/);
  expect(stderr).toContain('VM 200 is protected');
});
