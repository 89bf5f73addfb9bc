import type { ClusterNode } from '../cluster/cluster.ts';
import { memoryMiB } from '../cluster/vm.ts';
import { oneOf } from '../schema/types.ts';
import type { Call, Route } from './route.ts';

const INTERFACE_TYPES = {
  8: 'bridge bond eth alias vlan OVSBridge OVSBond OVSPort OVSIntPort vnet any_bridge any_local_bridge',
  9: 'bridge bond eth alias vlan fabric OVSBridge OVSBond OVSPort OVSIntPort vnet any_bridge any_local_bridge include_sdn',
};

/** Only an auditor of the node is shown its figures. */
export function nodeRow({ cluster, rights }: Call, { name, online, cpus, memory, memoryUsed }: ClusterNode) {
  const row = {
    id: `node/${name}`,
    type: 'node',
    node: name,
    level: '',
    status: online ? 'online' : 'offline',
  };
  if (!online || !rights.hasAny(`/nodes/${name}`, 'Sys.Audit')) return row;
  const running = [...cluster.vms.values()].filter((vm) => vm.node === name && vm.run);
  const mem = running.reduce((sum, vm) => sum + memoryMiB(vm.config) * 2 ** 20, memoryUsed);
  return {
    ...row,
    cpu: 0.01,
    maxcpu: cpus,
    mem,
    maxmem: memory,
    disk: 2 ** 32,
    maxdisk: 2 ** 37,
    uptime: 3600,
  };
}

function interfaces({ cluster, node, params: { type }, rights }: Call) {
  const { bridges, address } = cluster.nodes.get(node)!;
  const local = bridges.map((iface, index) => ({
    iface,
    type: 'bridge',
    active: 1,
    autostart: 1,
    priority: 3 + index,
    families: ['inet'],
    bridge_ports: '',
    bridge_stp: 'off',
    bridge_fd: '0',
    method6: 'manual',
    ...(index === 0
      ? { method: 'static', address, netmask: '24', cidr: `${address}/24` }
      : { method: 'manual' }),
  }));
  const vnets = [...cluster.sdn.vnets.keys()].map((iface) => ({ iface, type: 'vnet', active: '1' }));
  const listed = [
    ...([undefined, 'bridge', 'any_bridge', 'any_local_bridge', 'include_sdn'].includes(type) ? local : []),
    ...(['any_bridge', 'include_sdn', 'vnet'].includes(type) ? vnets : []),
  ];
  // A right on one of its VLANs is enough to be shown a bridge.
  const withVlans = (path: string) => [
    path,
    ...cluster.access.listedPaths().filter((below) => below.startsWith(`${path}/`)),
  ];
  return listed.filter(({ iface }) =>
    withVlans(cluster.sdn.aclPath(iface)).some((path) => rights.hasAny(path, 'SDN.Audit', 'SDN.Use')),
  );
}

export const nodeRoutes = (major: 8 | 9): Route[] => [
  {
    endpoint: 'GET /nodes',
    unprivileged: true,
    handle: (call) =>
      [...call.cluster.nodes.values()].map((node) => ({
        ...nodeRow(call, node),
        ssl_fingerprint: node.fingerprint,
      })),
  },
  {
    endpoint: 'GET /nodes/{node}/network',
    parameters: { type: oneOf(INTERFACE_TYPES[major]) },
    unprivileged: true,
    handle: interfaces,
  },
];
