// Each function takes a VM from the state it was seen in to the one wanted, and does nothing if it is there.
import type { Api } from '../proxmox/api.ts';
import { causedBy, ProxmoxError } from '../proxmox/errors.ts';
import { changePower, type VmStatus } from '../proxmox/vms.ts';
import { poll } from '../support/waiting.ts';
import { observe, type ObservedVm } from './operate.ts';
import type { MachineRecord } from './record.ts';

export type MachineState = 'running' | 'paused' | 'saved' | 'stopped';

/** Long enough for systemd to give up on a service, which takes it 90 s. */
const SHUTDOWN_SECONDS = 180;
const HA_POLL_MS = 250;

export function stateOf({ status, qmpstatus, lock }: VmStatus): MachineState {
  if (status !== 'running') return lock === 'suspended' ? 'saved' : 'stopped';
  return ['paused', 'suspended', 'prelaunch', 'io-error'].includes(qmpstatus ?? '') && !lock
    ? 'paused'
    : 'running';
}

export async function start(api: Api, record: MachineRecord, vm: ObservedVm): Promise<void> {
  const state = stateOf(vm.status);
  if (state === 'running') return;
  await changePower(api, vm, state === 'paused' ? 'resume' : 'start');
  await outwaitHa(api, record, vm, 'running');
}

export async function shutDown(api: Api, record: MachineRecord, vm: ObservedVm): Promise<void> {
  if (vm.status.status === 'stopped') return;
  // A paused guest cannot hear the request.
  await start(api, record, vm);
  try {
    await changePower(api, vm, 'shutdown', { timeout: SHUTDOWN_SECONDS });
  } catch (error) {
    if (!causedBy(error, 'command-timeout')) throw error;
    throw new ProxmoxError(
      'rejected',
      `the guest ignored the request to shut down (${error.message}); use kill to cut its power`,
    );
  }
  await outwaitHa(api, record, vm, 'stopped');
}

export async function cutPower(api: Api, record: MachineRecord, vm: ObservedVm): Promise<void> {
  if (vm.status.status === 'stopped') return;
  // A pending shutdown holds the VM's lock. Proxmox cannot overrule it for a VM under HA, or before 8.2.
  await changePower(api, vm, 'stop', vm.status.ha?.managed ? {} : { 'overrule-shutdown': true }).catch(
    (error: unknown) =>
      causedBy(error, 'cannot-overrule') ? changePower(api, vm, 'stop') : Promise.reject(error),
  );
  await outwaitHa(api, record, vm, 'stopped');
}

/** Under HA the task only files a request, and the VM may even start on another node. */
async function outwaitHa(
  api: Api,
  record: MachineRecord,
  vm: ObservedVm,
  wanted: VmStatus['status'],
): Promise<void> {
  if (!vm.status.ha?.managed) return;
  await poll(api.signal, async () => (await observe(api, record)).status.status === wanted, HA_POLL_MS);
}
