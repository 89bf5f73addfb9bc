// Finding a machine's VM, and proving that it is the machine's.
import { newVmPath, Permissions } from '../proxmox/access.ts';
import type { Api } from '../proxmox/api.ts';
import { isVmidFree, listClusterVms, onlineNodeNames } from '../proxmox/cluster.ts';
import { ignoring, ProxmoxError } from '../proxmox/errors.ts';
import { outwaitTasks } from '../proxmox/tasks.ts';
import { tagsOf, uuidOf, type VmConfig } from '../proxmox/vm-config.ts';
import { listVms, readConfig, type VmRef } from '../proxmox/vms.ts';
import { ProvisionError } from '../support/errors.ts';
import { MACHINE_TAG, parseMarker } from './marker.ts';
import type { MachineRecord } from './record.ts';

export interface OwnVm extends VmRef {
  config: VmConfig;
}

function isOurs(record: MachineRecord, { vmid, config }: OwnVm, pool?: string): boolean {
  if (record.stage === 'adopted') {
    return (
      vmid === record.vmid &&
      config.name === record.name &&
      pool === record.pool &&
      tagsOf(config).includes(MACHINE_TAG)
    );
  }
  if (record.uuid) return vmid === record.vmid && uuidOf(config) === record.uuid;
  const marker = parseMarker(config.description);
  return marker?.id === record.id && marker.vmid === vmid;
}

/** The VM at that place, if it is the machine's. The record then remembers it. */
export async function readIfOurs(
  api: Api,
  record: MachineRecord,
  ref: VmRef & { pool?: string },
): Promise<OwnVm | undefined> {
  const config = await readConfig(api, ref);
  const vm = { node: ref.node, vmid: ref.vmid, config };
  if (!isOurs(record, vm, ref.pool)) return undefined;
  record.node = vm.node;
  record.vmid = vm.vmid;
  if (record.stage !== 'adopted') record.uuid = uuidOf(config);
  return vm;
}

/** The machine's VM, wherever it is now; nothing only if it is certain that there is none. */
export async function findVm(api: Api, record: MachineRecord): Promise<OwnVm | undefined> {
  const { vmid, node, stage } = record;
  if (vmid === undefined) return stage === 'adopted' ? undefined : searchByMarker(api, record);
  if (node && stage !== 'adopted') {
    try {
      return await readIfOurs(api.impatient(), record, { node, vmid });
    } catch (error) {
      // Proxmox says the same of a VM that was deleted, was migrated or is hidden from us.
      ignoring('no-such-vm', 'forbidden', 'unreachable', 'reply-lost', 'rejected')(error);
    }
  }
  return searchByVmid(api, record, vmid, { mayBeInFlux: true });
}

async function searchByVmid(
  api: Api,
  record: MachineRecord,
  vmid: number,
  { mayBeInFlux }: { mayBeInFlux: boolean },
): Promise<OwnVm | undefined> {
  const listed = (await listClusterVms(api)).find((vm) => vm.vmid === vmid);
  if (listed?.type === 'lxc') return undefined;
  if (listed && !listed.pool && record.stage === 'adopted') await requirePoolInView(api, record);
  try {
    if (listed) return await readIfOurs(api, record, listed);
    if (await isVmidFree(api, vmid)) return undefined;
    throw notAllowedToSee(api, `VMID ${vmid} is in use, but`, `/vms/${vmid}`);
  } catch (error) {
    if (!mayBeInFlux) throw error;
    ignoring('no-such-vm', 'forbidden')(error);
  }
  // A VM on its way out, or a sibling that is being cloned under the freed VMID, is hidden for a moment.
  await outwaitTasks(
    api,
    await onlineNodeNames(api),
    ({ type, subject }) => type === 'qmclone' || subject === String(vmid),
  );
  return searchByVmid(api, record, vmid, { mayBeInFlux: false });
}

/** Listings hide a VM's pool from those who may not audit it, and an adopted VM would then look like another. */
async function requirePoolInView(api: Api, { pool, vmid }: MachineRecord): Promise<void> {
  if (await new Permissions(api).has(`/pool/${pool}`, 'Pool.Audit')) return;
  throw new ProxmoxError(
    'forbidden',
    `${api.identity} cannot see whether VM ${vmid} is in the machine's pool. Grant Pool.Audit on /pool/${pool}`,
  );
}

/** For a record saved before Create, which knows no VMID. Name and tag only narrow the search. */
async function searchByMarker(api: Api, record: MachineRecord): Promise<OwnVm | undefined> {
  const online = await onlineNodeNames(api);
  const listings = await Promise.all(
    online.map((node) =>
      record.plannedNodes.includes(node)
        ? listVms(api, node)
        : listVms(api.impatient(), node).catch(() => []),
    ),
  );
  const vms = listings.flat();
  // Its tag still leads to a VM that someone has renamed.
  const tagged = vms.filter((vm) => vm.name !== record.name && tagsOf(vm).includes(MACHINE_TAG));
  for (const suspect of [...vms.filter(({ name }) => name === record.name), ...tagged]) {
    const vm = await readIfOurs(api, record, suspect).catch(ignoring('no-such-vm', 'forbidden'));
    if (vm) return vm;
  }
  const offline = record.plannedNodes.filter((node) => !online.includes(node));
  if (offline.length > 0) {
    throw new ProxmoxError(
      'unreachable',
      `node ${offline.join(', ')} is offline and may hold the VM; try again when it is back`,
    );
  }
  const permissions = new Permissions(api);
  const scope = newVmPath(record.pool);
  if ((await permissions.has(scope, 'VM.Audit')) || (await permissions.has('/vms', 'VM.Audit'))) {
    return undefined;
  }
  throw notAllowedToSee(api, 'a VM may exist, but', scope);
}

function notAllowedToSee(api: Api, lead: string, path: string): ProxmoxError {
  return new ProxmoxError(
    'forbidden',
    `${lead} ${api.identity} is not allowed to see it, so it may still be this machine. Grant VM.Audit on ${path}, ` +
      'or put the VM back in its pool; if it is another VM, forget this machine with rm --force',
  );
}

/** Rancher takes the words "not found" to mean that the VM is gone, so only this error may hold them. */
export function vmIsGone({ name, vmid }: MachineRecord): ProvisionError {
  const why = vmid
    ? `VM ${vmid} was deleted, or is another VM now`
    : 'its VM was never created, or was rolled back';
  return new ProvisionError('gone', `machine ${name} not found: ${why}`);
}

export async function requireVm(api: Api, record: MachineRecord): Promise<OwnVm> {
  const vm = await findVm(api, record);
  if (!vm) throw vmIsGone(record);
  return vm;
}
