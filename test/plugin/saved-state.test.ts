import { expect, test } from 'vitest';
import { openMachine } from '../../src/index.ts';
import { parseSavedState } from '../../src/plugin/saved-state.ts';
import type { VmSpec } from '../simulator/index.ts';
import { openPlugin } from '../support/harness-plugin.ts';
import { concurrently, failureOf, simulate, watchForLitter } from '../support/harness.ts';

/** A VM as Stellatarum's driver makes it, and the JSON that that driver saves. */
async function madeByStellatarum(spec: VmSpec = {}, version?: 8 | 9) {
  const pve = await simulate({ version, nodes: 2 });
  const noLitter = watchForLitter(pve);
  pve.addVm({ name: 'old-1', node: 'pve2', pool: pve.pool, config: { tags: 'docker-machine' }, ...spec });
  const saved = {
    IPAddress: '',
    MachineName: 'old-1',
    SSHUser: 'service',
    SSHPort: 22,
    SSHKeyPath: '/store/machines/old-1/id_rsa',
    StorePath: '/store',
    URL: pve.url,
    InsecureTLS: true,
    TokenID: pve.tokens.driver.id,
    TokenSecret: pve.tokens.driver.secret,
    ResourcePoolName: pve.pool,
    TemplateID: 9000,
    ISODeviceName: 'scsi1',
    NetworkInterfaceName: 'net0',
    Memory: null,
    Tags: ['', 'docker-machine'],
    PVEMachineID: 100,
  };
  const open = (change = {}) =>
    openMachine(parseSavedState(Buffer.from(JSON.stringify({ ...saved, ...change }))).PVE);
  return { pve, noLitter, saved, open };
}

concurrently("a machine of Stellatarum's driver", () => {
  test.each([8, 9] as const)('keeps its state, address, SSH, power and removal on %i', async (version) => {
    const { pve, noLitter, saved } = await madeByStellatarum({}, version);
    const first = await openPlugin(saved);
    expect(await first.state()).toBe('Stopped');
    await first.call('Start');
    const address = await first.call('GetSSHHostname');
    expect(address).toBe(pve.guests.get('old-1').address);
    const ssh = await Promise.all(
      ['GetSSHUsername', 'GetSSHPort', 'GetSSHKeyPath'].map((name) => first.call(name)),
    );
    expect(ssh).toEqual([saved.SSHUser, saved.SSHPort, saved.SSHKeyPath]);

    const savedAgain = await first.save();
    expect(savedAgain).toMatchObject({ ...saved, IPAddress: address });
    pve.migrateVm(100, 'pve1');
    const second = await openPlugin(savedAgain);
    await second.call('Restart');
    expect(await second.state()).toBe('Running');
    await second.call('Remove');
    await noLitter();
  });

  test.each<[string, VmSpec]>([
    ['VMID', { vmid: 101 }],
    ['name', { name: 'other' }],
    ['tag', { config: { tags: 'web' } }],
    ['pool', { pool: 'other' }],
    ['pool, none at all', { pool: undefined }],
  ])('is not the VM with another %s', async (_what, spec) => {
    const { pve, open } = await madeByStellatarum(spec);
    pve.grant('/vms', ['VM.Audit', 'VM.Allocate', 'VM.PowerMgmt']);
    const unharmed = watchForLitter(pve);
    expect((await failureOf(open().start())).code).toBe('gone');
    await open().remove();
    await unharmed();
  });

  test('is not called gone by a token that cannot see its pool', async () => {
    const { pve, open } = await madeByStellatarum();
    pve.revoke(`/pool/${pve.pool}`, ['Pool.Audit']);
    expect((await failureOf(open().remove())).message).toContain('Grant Pool.Audit on /pool/rancher');
  });

  test('is not removed with a disk that its template does not have', async () => {
    const { pve, open } = await madeByStellatarum();
    pve.editVm(100, { scsi5: pve.addVolume('shared:100/vm-100-disk-7.raw').volid });
    const unharmed = watchForLitter(pve);
    expect((await failureOf(open().remove())).message).toContain(
      'did not create, and that Proxmox would destroy with it: scsi5',
    );
    await unharmed();
  });

  test('that never got a VMID is forgotten without touching its namesake', async () => {
    const { pve, open } = await madeByStellatarum();
    await open({ PVEMachineID: null }).remove();
    expect(pve.requests).toEqual([]);
  });
});

test('saved state that is not JSON is refused without quoting it', () => {
  expect(() => parseSavedState(Buffer.from('{"TokenSecret": hunter2}'))).toThrow(
    /^the machine's saved configuration is not JSON$/,
  );
});
