import { path, type Api } from './api.ts';
import { ProxmoxError } from './errors.ts';
import { runTask, type Waiting } from './tasks.ts';
import type { Parameters } from './transport.ts';
import { drivesOf, type VmConfig } from './vm-config.ts';

export interface VmRef {
  node: string;
  vmid: number;
}

export interface VmStatus {
  status: 'running' | 'stopped';
  qmpstatus?: string;
  lock?: string;
  /** Bytes that the guest has sent since it was started. */
  netout?: number;
  uptime?: number;
  ha?: { managed?: number };
}

/** A row of a node's own listing, which unlike the cluster's is current. */
export interface ListedVm extends VmRef, VmStatus {
  name?: string;
  tags?: string;
  template?: number;
  maxmem?: number;
}

export interface GuestInterface {
  'hardware-address'?: string;
  'ip-addresses'?: { 'ip-address': string; prefix: number }[];
}

type PowerAction = 'start' | 'stop' | 'shutdown' | 'resume';

function vmPath({ node, vmid }: VmRef): string {
  return path`/nodes/${node}/qemu/${vmid}`;
}

export async function listVms(api: Api, node: string): Promise<ListedVm[]> {
  const rows = await api.get<ListedVm[]>(path`/nodes/${node}/qemu`);
  return rows.map((row) => ({ ...row, node, vmid: Number(row.vmid) }));
}

export async function readConfig(api: Api, vm: VmRef): Promise<VmConfig> {
  const config = await api.get<Record<string, unknown>>(`${vmPath(vm)}/config`);
  return Object.fromEntries(Object.entries(config).map(([key, value]) => [key, String(value)]));
}

export function readStatus(api: Api, vm: VmRef): Promise<VmStatus> {
  return api.get(`${vmPath(vm)}/status/current`);
}

/** Writes against the configuration that was read: if anything changed since, nothing is written. */
export async function writeConfig(
  api: Api,
  vm: VmRef & { config: VmConfig },
  changes: Parameters,
): Promise<void> {
  await api.write({
    method: 'PUT',
    path: `${vmPath(vm)}/config`,
    parameters: { ...changes, digest: vm.config.digest },
  });
}

export function createVm(api: Api, node: string, parameters: Parameters, waiting: Waiting): Promise<void> {
  return runTask(api, { method: 'POST', path: path`/nodes/${node}/qemu`, parameters }, waiting);
}

export function convertToTemplate(api: Api, vm: VmRef): Promise<void> {
  return runTask(api, { method: 'POST', path: `${vmPath(vm)}/template` });
}

export function cloneVm(api: Api, template: VmRef, parameters: Parameters): Promise<void> {
  return runTask(api, { method: 'POST', path: `${vmPath(template)}/clone`, parameters });
}

export function changePower(
  api: Api,
  vm: VmRef,
  action: PowerAction,
  parameters?: Parameters,
): Promise<void> {
  const quickestMs = action === 'start' || action === 'shutdown' ? 300 : 30;
  return runTask(api, { method: 'POST', path: `${vmPath(vm)}/status/${action}`, parameters }, { quickestMs });
}

/** `purge` also takes the VM out of HA, replication and backup jobs. Disks it does not refer to are left alone. */
export function destroyVm(api: Api, vm: VmRef): Promise<void> {
  return runTask(api, { method: 'DELETE', path: vmPath(vm), parameters: { purge: true } });
}

export async function resizeDisk(api: Api, vm: VmRef, slot: string, sizeMiB: number): Promise<void> {
  await runTask(api, {
    method: 'PUT',
    path: `${vmPath(vm)}/resize`,
    parameters: { disk: slot, size: `${sizeMiB}M` },
  });
  const size = drivesOf(await readConfig(api, vm)).find((drive) => drive.slot === slot)?.sizeMiB ?? 0;
  if (size < sizeMiB) {
    throw new ProxmoxError('changed-meanwhile', `${slot} has ${size} MiB after growing it to ${sizeMiB} MiB`);
  }
}

/** While the agent is silent this blocks one of the node's three API workers for 3 s. */
export async function askAgentForInterfaces(api: Api, vm: VmRef): Promise<GuestInterface[]> {
  const { result } = await api.get<{ result: unknown }>(`${vmPath(vm)}/agent/network-get-interfaces`);
  if (!Array.isArray(result)) {
    throw new ProxmoxError('agent-silent', 'the guest agent refused to list its interfaces');
  }
  return result;
}
