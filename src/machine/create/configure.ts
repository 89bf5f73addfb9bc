import { converge } from '../../proxmox/tasks.ts';
import type { Parameters } from '../../proxmox/transport.ts';
import { drivesOf, type VmConfig } from '../../proxmox/vm-config.ts';
import { resizeDisk, writeConfig } from '../../proxmox/vms.ts';
import type { HardwarePlan } from '../hardware.ts';
import { notesWith } from '../marker.ts';
import { requireVm, type OwnVm } from '../ownership.ts';
import type { Job } from './job.ts';

/** Writes what `changesFor` asks. After a fault it proves the VM ours again, and asks anew. */
export function amendConfig(
  { api, record }: Pick<Job, 'api' | 'record'>,
  vm: OwnVm,
  changesFor: (config: VmConfig) => Parameters,
): Promise<void> {
  return converge(api, { ...vm, alsoRetry: ['no-such-vm'] }, async (isRepeat) => {
    const current = isRepeat ? await requireVm(api, record) : vm;
    await writeConfig(api, current, changesFor(current.config));
  });
}

/** The size is absolute, so repeating it after the host's resize command timed out does no harm to our own VM. */
export function growDisk(
  { api, record }: Pick<Job, 'api' | 'record'>,
  vm: OwnVm,
  { slot, sizeMiB }: { slot: string; sizeMiB: number },
): Promise<void> {
  return converge(api, { ...vm, alsoRetry: ['command-timeout'] }, async (isRepeat) =>
    resizeDisk(api, isRepeat ? await requireVm(api, record) : vm, slot, sizeMiB),
  );
}

/** The template's protection guards the template. On the clone it would only block removal. */
async function dropInheritedProtection(job: Job, vm: OwnVm): Promise<OwnVm> {
  if (vm.config.protection !== '1') return vm;
  const { api, record, until } = job;
  await amendConfig(job, vm, ({ description }) => ({
    protection: false,
    description: notesWith(description, { id: record.id, vmid: vm.vmid, state: 'creating', until }),
  }));
  return requireVm(api, record);
}

/** One write for the hardware and the seed, and a second only to grow the boot disk. */
export async function configure(
  job: Job,
  clone: OwnVm,
  hardware: HardwarePlan,
  seedVolume: string,
): Promise<void> {
  const { changes, removals, seedSlot, growth } = hardware;
  const vm = await dropInheritedProtection(job, clone);
  job.seedSlot = seedSlot;
  await amendConfig(job, vm, (config) => {
    const present = drivesOf(config);
    // A failed write may have been applied in part, and asking for a disk twice would allocate two.
    const allocated = present.filter(({ kind }) => kind === 'disk').map(({ slot }) => [slot, undefined]);
    const toDelete = removals.filter((slot) => config[slot] && !(slot in changes));
    return {
      ...changes,
      ...Object.fromEntries(allocated),
      // Protection that the user asks for would block rollback, so it waits for the hand-over.
      protection: undefined,
      [seedSlot]: `${seedVolume},media=cdrom`,
      delete: toDelete.join(',') || undefined,
    };
  });
  if (growth) await growDisk(job, vm, growth);
}

export async function protect(job: Job, protection: string): Promise<void> {
  await amendConfig(job, await requireVm(job.api, job.record), () => ({ protection }));
}
