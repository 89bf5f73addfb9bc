import { expect, test } from 'vitest';
import { openMachine, readRecord, type MachineRecord } from '../../src/index.ts';
import type { Simulator } from '../simulator/index.ts';
import {
  concurrently,
  create,
  failureOf,
  optionsFor,
  simulate,
  temporaryDirectory,
  watchForLitter,
  writesTo,
} from '../support/harness.ts';

/** A machine, and the record that was saved before its clone was sent. */
async function createWithFirstRecord(pve: Simulator, options = {}) {
  const directory = temporaryDirectory();
  let planned: MachineRecord;
  pve.inject({ match: '/clone', before: () => (planned = readRecord(directory)) });
  const created = await create(pve, 'web-1', options, { directory });
  return { ...created, fromPlan: () => openMachine(structuredClone(planned), optionsFor(pve)) };
}

concurrently('ownership', () => {
  test.each([8, 9] as const)('a sibling under a reused VMID is never touched on %i', async (version) => {
    const pve = await simulate({ version });
    const { machine, vm, fromPlan } = await createWithFirstRecord(pve);
    await pve.deleteVm(vm.vmid);
    expect((await create(pve, 'web-1')).vm.vmid).toBe(vm.vmid);
    const unharmed = watchForLitter(pve);
    for (const stale of [machine, fromPlan()]) {
      for (const method of ['state', 'start', 'stop', 'restart', 'kill'])
        expect(await failureOf(stale[method]())).toMatchObject({
          code: 'gone',
          message: expect.stringContaining('not found'),
        });
      await stale.remove();
    }
    await unharmed();
  });

  test('a container under the reused VMID means that the VM is gone', async () => {
    const pve = await simulate();
    const { machine, vm } = await create(pve);
    await pve.deleteVm(vm.vmid);
    pve.addVm({ vmid: vm.vmid, type: 'lxc', pool: pve.pool });
    expect((await failureOf(machine.state())).code).toBe('gone');
  });

  test("a user's clone and restore, with the same name, notes and tags, are not ours", async () => {
    const pve = await simulate();
    const { machine, vm, fromPlan } = await createWithFirstRecord(pve);
    pve.cloneVm(vm.vmid, { vmid: 200, name: 'web-1' });
    pve.cloneVm(vm.vmid, { vmid: 201, name: 'web-1', config: { smbios1: vm.config.smbios1 } });
    await pve.deleteVm(vm.vmid);
    const unharmed = watchForLitter(pve);
    await machine.remove();
    await fromPlan().remove();
    await unharmed();
  });

  test('editing the name, notes and tags harms nothing', async () => {
    const pve = await simulate();
    const noLitter = watchForLitter(pve);
    const { machine, vm } = await create(pve);
    pve.editVm(vm.vmid, { name: 'renamed', description: 'mine now', tags: null });
    await machine.remove();
    await noLitter();
  });

  test('a VM that the token may no longer see is not called gone', async () => {
    const pve = await simulate();
    const { machine, vm } = await create(pve);
    vm.pool = undefined;
    for (const work of [machine.remove(), machine.state()].map(failureOf)) {
      const { code, message } = await work;
      expect(code).toBe('proxmox');
      expect(message).toContain('Grant VM.Audit on /vms/100');
      expect(message).not.toMatch(/not found/i);
    }
  });

  test('a VM on an offline node is not called gone', async () => {
    const pve = await simulate({ nodes: 2 });
    const { machine, fromPlan } = await createWithFirstRecord(pve, { node: 'pve2' });
    await pve.setNodeOnline('pve2', false);
    const impatient = openMachine(machine.record, optionsFor(pve, { timeout: 2 }));
    expect((await failureOf(impatient.remove())).message).toContain('595');
    expect((await failureOf(fromPlan().remove())).message).toContain(
      'node pve2 is offline and may hold the VM',
    );
  });
});

concurrently('the record saved before Create', () => {
  test('finds the VM after it has migrated', async () => {
    const pve = await simulate({ nodes: 2 });
    const noLitter = watchForLitter(pve);
    const { vm, fromPlan } = await createWithFirstRecord(pve);
    pve.migrateVm(vm.vmid, 'pve2');
    await fromPlan().remove();
    await noLitter();
  });

  test('is enough to spare a disk that someone attached later', async () => {
    const pve = await simulate();
    const { vm, fromPlan } = await createWithFirstRecord(pve, { 'extra-disk': ['size=1G'] });
    const { volid } = pve.addVolume('local:100/vm-100-disk-7.raw');
    pve.editVm(vm.vmid, { scsi5: volid });
    expect((await failureOf(fromPlan().remove())).message).toContain(`destroy with it: scsi5 (${volid}).`);
  });

  test('does not conclude that there is no VM once the token has lost sight of the pool', async () => {
    const pve = await simulate();
    const { fromPlan } = await createWithFirstRecord(pve);
    pve.revoke(`/pool/${pve.pool}`);
    expect((await failureOf(fromPlan().remove())).message).toContain('Grant VM.Audit on /pool/rancher');
  });

  test("sends no stop or delete to whoever got a failed clone's VMID", async () => {
    const pve = await simulate();
    const directory = temporaryDirectory();
    let planned;
    pve.inject({
      match: '/clone',
      failTask: 'no space left',
      before: () => (planned = readRecord(directory)),
    });
    await failureOf(create(pve, 'web-1', {}, { directory }));
    expect((await create(pve, 'web-1')).vm.vmid).toBe(Number(pve.requestsTo('/clone')[0].params.newid));
    pve.requests.length = 0;
    await openMachine(planned, optionsFor(pve)).remove();
    await openMachine(planned, optionsFor(pve)).remove();
    expect(writesTo(pve).filter((line) => line.includes('/qemu/'))).toEqual([]);
  });
});
