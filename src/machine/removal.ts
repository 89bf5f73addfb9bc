import type { Api } from '../proxmox/api.ts';
import { onlineNodeNames } from '../proxmox/cluster.ts';
import { ProxmoxError } from '../proxmox/errors.ts';
import { deleteVolume } from '../proxmox/storage.ts';
import { outwaitTasks } from '../proxmox/tasks.ts';
import { destroyVm, writeConfig } from '../proxmox/vms.ts';
import { hasCode } from '../support/errors.ts';
import { allFinished } from '../support/waiting.ts';
import { refuseForeignDisks } from './foreign-disks.ts';
import { parseMarker } from './marker.ts';
import { observe, operate, type ObservedVm } from './operate.ts';
import { requireVm } from './ownership.ts';
import { cutPower } from './power.ts';
import type { MachineRecord } from './record.ts';

/** Destroys the machine's VM. Returns false if there was none. */
export async function removeVm(api: Api, record: MachineRecord): Promise<boolean> {
  let wasSeen = false;
  try {
    if (record.stage === 'planned') await outwaitDeadCreate(api, record);
    const first = await observe(api, record);
    wasSeen = true;
    if (first.config.lock) {
      api.report('info', `VM ${first.vmid} is locked (${first.config.lock}); waiting for that to end`);
    }
    await operate(api, record, (vm) => destroy(api, record, vm), first);
  } catch (error) {
    if (!hasCode(error, 'gone')) throw error;
  }
  return wasSeen;
}

/** Proxmox finishes what a create began, and until then its clone and upload are invisible and its start unseen. */
export async function outwaitDeadCreate(api: Api, record: MachineRecord): Promise<void> {
  const nodes = await onlineNodeNames(api);
  const planned = nodes.filter((node) => record.plannedNodes.includes(node));
  // An upload's task runs on whichever node received it.
  await outwaitTasks(
    api,
    planned,
    ({ type, subject }) =>
      type === 'imgcopy' ||
      (record.vmid ? subject === String(record.vmid) : ['qmclone', 'qmcreate', 'qmstart'].includes(type)),
    nodes,
  );
}

async function destroy(api: Api, record: MachineRecord, vm: ObservedVm): Promise<void> {
  // Everything that could refuse comes first, so that a VM that must stay also keeps running.
  if (vm.config.template && record.stage !== 'planned') {
    throw new ProxmoxError(
      'rejected',
      `VM ${vm.vmid} has been made a template, so it stays; forget the machine with rm --force`,
    );
  }
  await refuseForeignDisks(api, record, vm);
  if (vm.config.lock && vm.config.lock !== 'suspended') {
    throw new ProxmoxError(
      'busy',
      `VM ${vm.vmid} is locked (${vm.config.lock}); if no task is running, free it with: qm unlock ${vm.vmid}`,
    );
  }
  if (vm.config.protection === '1') {
    if (!parseMarker(vm.config.description)?.inheritsProtection) {
      throw new ProxmoxError(
        'rejected',
        `VM ${vm.vmid} is protected; to remove it, first run: qm set ${vm.vmid} --protection 0`,
      );
    }
    await writeConfig(api, vm, { protection: false });
  }
  await cutPower(api, record, vm);
  // Stopping takes time, in which the VM may have moved, or been removed and its VMID reused.
  await destroyVm(api, vm.status.status === 'stopped' ? vm : await requireVm(api, record));
}

/** Deletes the seed wherever it may lie, and strikes each place off the record. */
export async function removeSeeds(api: Api, record: MachineRecord): Promise<void> {
  await allFinished(
    record.seeds.map(async (seed) => {
      await deleteVolume(api, seed.node, seed.volume);
      record.seeds = record.seeds.filter((other) => other !== seed);
    }),
  );
}
