import { expect, test } from 'vitest';
import { openMachine } from '../../src/index.ts';
import {
  concurrently,
  create,
  failureOf,
  optionsFor,
  simulate,
  watchForLitter,
  writesTo,
} from '../support/harness.ts';

concurrently('removal', () => {
  test.each([8, 9] as const)('leaves nothing on %i, and succeeds again and again', async (version) => {
    const pve = await simulate({ version });
    const noLitter = watchForLitter(pve);
    const { machine } = await create(pve, 'web-1', { 'extra-disk': ['size=1G'] });
    expect(pve.volumes('iso')).toEqual([]);
    await machine.remove();
    await noLitter();
    pve.requests.length = 0;
    await machine.remove();
    await machine.remove();
    expect(writesTo(pve)).toEqual([]);
  });

  test('succeeds when another removal of the same machine gets there first', async () => {
    const pve = await simulate();
    const { machine, vm } = await create(pve);
    pve.inject({ match: '/status/stop', before: () => pve.deleteVm(vm.vmid) });
    await machine.remove();
    expect(pve.requestsTo('/status/stop')).toMatchObject([{ status: 403 }]);
  });

  test('spares a sibling that gets the VMID while the VM is being stopped', async () => {
    const pve = await simulate();
    const { machine, vm } = await create(pve);
    pve.inject({
      match: /qmstop.*status$/,
      async before() {
        await pve.tasksFinished();
        await pve.deleteVm(vm.vmid);
        pve.addVm({ vmid: vm.vmid, name: 'sibling', pool: pve.pool });
      },
    });
    await machine.remove();
    expect(pve.vm(vm.vmid).config.name).toBe('sibling');
  });

  test('clears an HA-managed VM together with its HA entry', async () => {
    const pve = await simulate();
    pve.grant('/', ['Sys.Console']);
    const noLitter = watchForLitter(pve);
    const { machine, vm } = await create(pve, 'web-1', { ha: true });
    expect(vm.ha).toMatchObject({ state: 'started' });
    await machine.remove();
    await noLitter();
    expect(pve.requestsTo(/^DELETE .*\/qemu\//)).toMatchObject([{ params: { purge: '1' } }]);
  });

  test('overrules a shutdown that the guest is ignoring', async () => {
    const pve = await simulate({ guests: { ignoresShutdown: true }, durations: { timeoutSecond: 1000 } });
    const noLitter = watchForLitter(pve);
    const { machine } = await create(pve);
    const asked = pve.inject({ match: /qmshutdown.*status$/ });
    const stopping = failureOf(openMachine({ ...machine.record }, optionsFor(pve)).stop());
    await asked.fired;
    await machine.remove();
    await stopping;
    await noLitter();
  });

  test('stops the VM on a Proxmox too old to overrule a shutdown', async () => {
    const pve = await simulate({ version: 8 });
    const noLitter = watchForLitter(pve);
    const { machine } = await create(pve);
    const body = JSON.stringify({ errors: { 'overrule-shutdown': 'property is not defined in schema' } });
    pve.inject({
      match: ({ params }) => 'overrule-shutdown' in params,
      times: Infinity,
      error: { status: 400, reason: 'Parameter verification failed.', body },
    });
    await machine.remove();
    await noLitter();
  });

  test.each(['paused', 'hibernated', 'migrated'])('removes a %s VM', async (state) => {
    const pve = await simulate({ nodes: 2 });
    const noLitter = watchForLitter(pve);
    const { machine, vm } = await create(pve);
    if (state === 'paused') await pve.pauseVm(vm.vmid);
    if (state === 'migrated') pve.migrateVm(vm.vmid, 'pve2');
    if (state === 'hibernated') {
      await pve.stopVm(vm.vmid);
      pve.editVm(vm.vmid, { lock: 'suspended' });
    }
    await machine.remove();
    await noLitter();
  });

  test('waits for a backup to release the VM', async () => {
    const pve = await simulate();
    const noLitter = watchForLitter(pve);
    const onProgress = ({ message }) =>
      message.includes('locked (backup)') && pve.editVm(100, { lock: null });
    const { machine } = await create(pve, 'web-1', {}, { onProgress });
    pve.editVm(100, { lock: 'backup' });
    await machine.remove();
    await noLitter();
  });

  test('names the remedy for a lock that never ends', async () => {
    const pve = await simulate();
    const { machine, vm } = await create(pve);
    pve.editVm(vm.vmid, { lock: 'snapshot' });
    const error = await failureOf(openMachine(machine.record, optionsFor(pve, { timeout: 2 })).remove());
    expect(error.message).toContain('qm unlock 100');
    expect(vm.status).toBe('running');
  });
});

concurrently('protection', () => {
  const template = { config: { protection: 1 } };

  test("the template's does not keep a machine, and stays on the template", async () => {
    const pve = await simulate({ template });
    const noLitter = watchForLitter(pve);
    await (await create(pve)).machine.remove();
    await noLitter();
  });

  test('what someone set later is respected, and the VM keeps running', async () => {
    const pve = await simulate({ template });
    const { machine, vm } = await create(pve);
    pve.editVm(vm.vmid, { protection: 1 });
    pve.requests.length = 0;
    expect((await failureOf(machine.remove())).message).toContain('qm set 100 --protection 0');
    expect(writesTo(pve)).toEqual([]);
  });

  test('what the options ask for guards the finished machine, but not a failed one', async () => {
    const pve = await simulate();
    const noLitter = watchForLitter(pve);
    const options = { 'vm-config': ['protection=1'] };
    pve.inject({ match: /^DELETE .*\.iso$/, failTask: 'storage is read-only' });
    await failureOf(create(pve, 'web-1', options));
    await noLitter();
    const { machine } = await create(pve, 'web-2', options);
    expect((await failureOf(machine.remove())).message).toContain('is protected');
  });
});

concurrently('volumes that the machine did not create', () => {
  test("another VMID's attached volume survives, as does a loose one with the machine's VMID", async () => {
    const pve = await simulate();
    const { volid } = pve.addVolume('local:9999/vm-9999-pvc-data.raw');
    pve.addVolume('local:100/vm-100-disk-7.raw');
    const noLitter = watchForLitter(pve);
    const { machine, vm } = await create(pve);
    pve.editVm(vm.vmid, { scsi5: volid });
    await machine.remove();
    await noLitter();
  });

  test.each(['scsi5', 'unused0'])('one in %s that Proxmox would destroy stops the removal', async (slot) => {
    const pve = await simulate();
    const { machine, vm } = await create(pve);
    const { volid } = pve.addVolume('local:100/vm-100-disk-7.raw');
    pve.editVm(vm.vmid, { [slot]: volid });
    const unharmed = watchForLitter(pve);
    expect((await failureOf(machine.remove())).message).toContain(`${slot} (${volid})`);
    await unharmed();
  });

  test('a disk of its own that was moved to another storage is not among them', async () => {
    const pve = await simulate({ storages: [{ id: 'local' }, { id: 'fast' }] });
    const noLitter = watchForLitter(pve);
    const { machine, vm } = await create(pve);
    const { volid } = pve.addVolume('fast:100/vm-100-disk-0.raw');
    pve.editVm(vm.vmid, { scsi0: volid, unused0: vm.config.scsi0.split(',')[0] });
    await machine.remove();
    await noLitter();
  });
});
