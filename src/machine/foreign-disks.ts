// Proxmox destroys every volume that is named after a VM and attached to it, and cannot detach one without
// deleting it. So a VM that holds a disk which someone added cannot be removed.
import type { Api } from '../proxmox/api.ts';
import { listClusterVms } from '../proxmox/cluster.ts';
import { ProxmoxError } from '../proxmox/errors.ts';
import { drivesOf, ownerOf } from '../proxmox/vm-config.ts';
import { readConfig } from '../proxmox/vms.ts';
import { parseMarker } from './marker.ts';
import type { OwnVm } from './ownership.ts';
import type { MachineRecord } from './record.ts';

export async function refuseForeignDisks(api: Api, record: MachineRecord, vm: OwnVm): Promise<void> {
  const doomed = drivesOf(vm.config).filter(
    ({ kind, bus, volume }) =>
      kind === 'disk' && !['efidisk', 'tpmstate'].includes(bus) && ownerOf(volume) === vm.vmid,
  );
  // An adopted VM has at least one disk of its own, and its template's node may be down.
  if (record.templateId && doomed.length < 2) return;
  const ownSlots = await slotsAtCreation(api, record, vm);
  // A disk that was moved to another storage keeps its slot, and one that was detached keeps its name.
  const ownVolumes = Object.values(record.disks ?? {});
  const foreign = doomed.filter(
    ({ slot, volume }) => ownSlots && !ownSlots.includes(slot) && !ownVolumes.includes(volume),
  );
  if (foreign.length === 0) return;
  throw new ProxmoxError(
    'rejected',
    `VM ${vm.vmid} has a disk that the machine did not create, and that Proxmox would destroy with it: ` +
      `${foreign.map(({ slot, volume }) => `${slot} (${volume})`).join(', ')}. Reassign it to another VM or delete it, then remove again`,
  );
}

/** Unknown for a VM that was never finished, and for an adopted one whose template is gone. */
async function slotsAtCreation(
  api: Api,
  { disks, templateId }: MachineRecord,
  vm: OwnVm,
): Promise<string[] | undefined> {
  if (disks) return Object.keys(disks);
  if (!templateId) return parseMarker(vm.config.description)?.diskSlots;
  const template = (await listClusterVms(api)).find(
    (listed) => listed.vmid === templateId && listed.type === 'qemu' && listed.template,
  );
  return template && drivesOf(await readConfig(api, template)).map(({ slot }) => slot);
}
