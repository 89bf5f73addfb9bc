import { path, type Api } from './api.ts';
import { ignoring } from './errors.ts';
import { parseProperties } from './property-string.ts';
import { converge } from './tasks.ts';
import { readStatus, type VmRef } from './vms.ts';

/** The figures are missing when the caller may not audit the node. */
export interface ClusterNode {
  node: string;
  status: string;
  mem?: number;
  maxmem?: number;
  maxcpu?: number;
}

/** Existence, node, pool and tags are current; name and template lag by up to ten seconds. */
export interface ClusterVm extends VmRef {
  type: 'qemu' | 'lxc';
  name?: string;
  tags?: string;
  pool?: string;
  template?: number;
}

export interface Bridge {
  iface: string;
  type: string;
}

/** Major and minor, such as 8.4. */
export async function proxmoxVersion(api: Api): Promise<number> {
  return parseFloat((await api.get<{ version: string }>('/version')).version);
}

export async function listNodes(api: Api): Promise<ClusterNode[]> {
  return (await api.get<ClusterNode[]>('/nodes')).sort((a, b) => a.node.localeCompare(b.node));
}

/** A node whose statistics are late shows as `unknown`, yet works. */
export function isOnline(node: ClusterNode): boolean {
  return node.status !== 'offline';
}

export async function onlineNodeNames(api: Api): Promise<string[]> {
  return (await listNodes(api)).filter(isOnline).map(({ node }) => node);
}

export function listClusterVms(api: Api): Promise<ClusterVm[]> {
  return api.get('/cluster/resources', { type: 'vm' });
}

/** The lowest free VMID of the datacenter's range. Nothing is reserved. */
export async function nextVmid(api: Api): Promise<number> {
  return Number(await api.get('/cluster/nextid'));
}

/** Needs no privilege, so it also knows of VMs that the caller cannot see. */
export async function isVmidFree(api: Api, vmid: number): Promise<boolean> {
  return (await api.get('/cluster/nextid', { vmid }).catch(ignoring('vmid-taken'))) !== undefined;
}

export async function nodeAddress(api: Api, node: string): Promise<string | undefined> {
  const rows = await api
    .get<{ type: string; name: string; ip?: string }[]>('/cluster/status')
    .catch(ignoring('forbidden'));
  return rows?.find((row) => row.type === 'node' && row.name === node)?.ip;
}

/** Bridges and SDN VNets that the caller may see. */
export function listBridges(api: Api, node: string): Promise<Bridge[]> {
  return api.get(path`/nodes/${node}/network`, { type: 'any_bridge' });
}

/** Only the pools on which the caller has Pool.Audit. */
export async function listPoolNames(api: Api): Promise<string[]> {
  return (await api.get<{ poolid: string }[]>('/pools')).map(({ poolid }) => poolid);
}

export function listIpamEntries(api: Api): Promise<{ ip: string; mac?: string }[]> {
  return api.get('/cluster/sdn/ipams/pve/status');
}

export async function listPciMappings(api: Api): Promise<{ id: string; nodes: (string | undefined)[] }[]> {
  const rows = await api.get<{ id: string; map?: string[] }[]>('/cluster/mapping/pci');
  return rows.map(({ id, map = [] }) => ({ id, nodes: map.map((entry) => parseProperties(entry).node) }));
}

export function putUnderHa(api: Api, vm: VmRef): Promise<void> {
  return converge(api, vm, async (isRepeat) => {
    if (isRepeat && (await readStatus(api, vm)).ha?.managed) return;
    await api.write({
      method: 'POST',
      path: '/cluster/ha/resources',
      parameters: { sid: `vm:${vm.vmid}`, state: 'started' },
    });
  });
}
