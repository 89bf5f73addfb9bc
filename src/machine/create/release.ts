import { disksOf } from '../../proxmox/vm-config.ts';
import { allFinished } from '../../support/waiting.ts';
import { EMPTY_CD_DRIVE } from '../hardware.ts';
import { notesWith, parseMarker } from '../marker.ts';
import type { OwnVm } from '../ownership.ts';
import { removeSeeds } from '../removal.ts';
import { amendConfig } from './configure.ts';
import type { Job } from './job.ts';

/** Ends the VM's `creating` state. The seed holds secrets, so it goes whether the VM is ready or only kept. */
export async function release(job: Job, vm: OwnVm, state: 'ready' | 'kept'): Promise<void> {
  const { api, record, seedSlot } = job;
  const eject = amendConfig(job, vm, (config) => ({
    description: notesWith(config.description, {
      id: record.id,
      vmid: vm.vmid,
      state,
      inheritsProtection: parseMarker(config.description)?.inheritsProtection,
      diskSlots: Object.keys(record.disks ?? disksOf(config)),
    }),
    ...(seedSlot && { [seedSlot]: EMPTY_CD_DRIVE }),
  }));
  await allFinished([eject, removeSeeds(api, record)]);
}
