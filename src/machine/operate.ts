import type { Api } from '../proxmox/api.ts';
import { causedBy } from '../proxmox/errors.ts';
import { converge } from '../proxmox/tasks.ts';
import { readStatus, type VmStatus } from '../proxmox/vms.ts';
import { requireVm, type OwnVm } from './ownership.ts';
import type { MachineRecord } from './record.ts';

export interface ObservedVm extends OwnVm {
  status: VmStatus;
}

/** The VM with its status, in one round trip unless it has moved. */
export async function observe(api: Api, record: MachineRecord): Promise<ObservedVm> {
  const { node, vmid } = record;
  const early = node && vmid ? readStatus(api.impatient(), { node, vmid }).catch(() => undefined) : undefined;
  const vm = await requireVm(api, record);
  const status =
    (vm.node === node ? await early : undefined) ??
    (await readStatus(api, vm).catch(unlessGone(api, record)));
  return { ...vm, status };
}

/** For `.catch`: a VM that was deleted a moment ago shows as a refusal, when the rights came from its pool. */
function unlessGone(api: Api, record: MachineRecord): (error: unknown) => Promise<never> {
  return async (error) => {
    if (causedBy(error, 'forbidden', 'no-such-vm')) await requireVm(api, record);
    throw error;
  };
}

/**
 * Runs `change` on the machine's VM, and again after a fault, each time on a fresh look that proves the VM
 * ours and follows it to its node. `first` saves the first look when the caller has just had one.
 */
export async function operate(
  api: Api,
  record: MachineRecord,
  change: (vm: ObservedVm) => Promise<void>,
  first?: ObservedVm,
): Promise<void> {
  const vm = first ?? (await observe(api, record));
  const scope = { node: vm.node, vmid: vm.vmid, alsoRetry: ['no-such-vm' as const, 'not-running' as const] };
  await converge(api, scope, async (isRepeat) => {
    const current = isRepeat ? await observe(api, record) : vm;
    scope.node = current.node;
    await change(current).catch(unlessGone(api, record));
  });
}
