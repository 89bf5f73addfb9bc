import type { Cluster, ClusterNode } from './cluster/cluster.ts';
import type { Grants } from './controls.ts';
import type { Durations } from './durations.ts';
import { addStorage, addVm } from './fixtures.ts';
import type { StorageSpec, VmSpec } from './fixtures.ts';
import type { GuestBackend } from './guest-backend.ts';
import type { Script } from './guests/backend.ts';

export type NodeSpec = Partial<Omit<ClusterNode, 'online' | 'fingerprint'>>;

export interface SimulatorOptions {
  /** 9 when unset. */
  version?: 8 | 9;
  /** A count or a list; they are named pve1, pve2, ... unless told otherwise. One when unset. */
  nodes?: number | NodeSpec[];
  /** When unset, the directory storage `local`; with several nodes, the NFS storage `shared` before it. */
  storages?: StorageSpec[];
  /** Laid over template 9000, `debian-template`, in the pool and on the first storage. False for none. */
  template?: VmSpec | false;
  /** Laid over the quick defaults. */
  durations?: Partial<Durations>;
  /** The behaviour of the built-in guests. */
  guests?: Script;
  /** Where the built-in guests' DHCP server keeps a dnsmasq lease file. */
  leaseFile?: string;
  /** Replaces the built-in guests, and makes Proxmox's time limits the real ones. */
  backend?: GuestBackend;
}

export const POOL = 'rancher';
export const TEMPLATE_VMID = 9000;

const NODE_DEFAULTS = {
  address: '127.0.0.1',
  port: 0,
  online: true,
  cpus: 32,
  memory: 512 * 2 ** 30,
  memoryUsed: 2 * 2 ** 30,
  fingerprint: '',
};

export function populate(cluster: Cluster, { nodes = 1, storages, template = {} }: SimulatorOptions) {
  const specs: NodeSpec[] = typeof nodes === 'number' ? Array.from({ length: nodes }, () => ({})) : nodes;
  for (const [index, spec] of specs.entries()) {
    const node = { ...NODE_DEFAULTS, name: `pve${index + 1}`, bridges: ['vmbr0'], ...spec };
    cluster.nodes.set(node.name, node);
  }
  const shared: StorageSpec[] = specs.length > 1 ? [{ id: 'shared', type: 'nfs' }] : [];
  for (const storage of storages ?? [...shared, { id: 'local' }]) addStorage(cluster, storage);
  cluster.pools.add(POOL);
  if (template)
    addVm(cluster, { vmid: TEMPLATE_VMID, name: 'debian-template', pool: POOL, template: true, ...template });
}

/** What a driver needs on the pool and on the cluster's storages and bridges, and nothing on any node or `/`. */
export function leastPrivileges(cluster: Cluster): Grants {
  const config = ['CDROM', 'CPU', 'Cloudinit', 'Disk', 'HWType', 'Memory', 'Network', 'Options'].map(
    (name) => `VM.Config.${name}`,
  );
  const agent = cluster.major === 8 ? 'VM.Monitor' : 'VM.GuestAgent.Audit';
  const datastore = ['Allocate', 'AllocateSpace', 'AllocateTemplate', 'Audit'].map(
    (name) => `Datastore.${name}`,
  );
  const bridges = [...cluster.nodes.values()].flatMap((node) => node.bridges);
  return Object.fromEntries([
    [
      `/pool/${POOL}`,
      ['Pool.Audit', 'VM.Allocate', 'VM.Audit', 'VM.Clone', 'VM.PowerMgmt', agent, ...config],
    ],
    ...[...cluster.storages.definitions.keys()].map((id) => [`/storage/${id}`, datastore]),
    ...bridges.map((bridge) => [cluster.sdn.aclPath(bridge), ['SDN.Use']]),
  ]);
}
