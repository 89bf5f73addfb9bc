import { badParameters, fail } from '../errors.ts';
import { oneOf, text, vmid } from '../schema/types.ts';
import { nodeRow } from './nodes.ts';
import type { Call, Route } from './route.ts';
import { storageUsage, visibleStorages } from './storage.ts';

const VERSIONS = {
  8: { release: '8.4', version: '8.4.21', repoid: '2606ac85' },
  9: { release: '9.1', version: '9.1.7', repoid: '16b139a0' },
};

/** Existence, node, pool, tags and lock are current; the rest is as old as the statistics. */
function vmRows({ cluster, rights }: Call) {
  const visible = [...cluster.vms.values()].filter((vm) => rights.hasAny(`/vms/${vm.vmid}`, 'VM.Audit'));
  return visible.map((vm) =>
    Object.assign(cluster.statistics.row(vm, cluster.nodes.get(vm.node)!.online), {
      pool: vm.pool && rights.hasAny(`/pool/${vm.pool}`, 'Pool.Audit') ? vm.pool : undefined,
      tags: vm.config.tags,
      lock: vm.config.lock,
      hastate: vm.ha?.state,
    }),
  );
}

function storageRows(call: Call) {
  const storages = visibleStorages(call, 'Datastore.Audit').filter((storage) => storage.enabled);
  return [...call.cluster.nodes.values()].flatMap(({ name: node, online }) =>
    storages
      .filter((storage) => storage.nodes?.includes(node) ?? true)
      .map((storage) => ({
        id: `storage/${node}/${storage.id}`,
        type: 'storage',
        node,
        storage: storage.id,
        plugintype: storage.type,
        content: storage.content.join(','),
        shared: Number(storage.shared),
        status: online && storage.active ? 'available' : 'unknown',
        disk: storageUsage(call.cluster, node, storage).used,
        maxdisk: storage.total,
      })),
  );
}

const nodeRows = (call: Call) =>
  [...call.cluster.nodes.values()].map((node) => ({ ...nodeRow(call, node), 'cgroup-mode': 2 }));

function resources(call: Call) {
  const kinds = Object.entries({ vm: vmRows, node: nodeRows, storage: storageRows });
  return kinds
    .filter(([kind]) => kind === (call.params.type ?? kind))
    .flatMap(([, rows]): object[] => rows(call));
}

function nextId({ cluster, params }: Call) {
  if (params.vmid) {
    return cluster.vms.has(Number(params.vmid))
      ? badParameters({ vmid: `VM ${params.vmid} already exists` })
      : params.vmid;
  }
  const { lower = 100, upper = 1_000_000 } = cluster.nextIdRange ?? {};
  for (let id = lower; id < upper; id += 1) if (!cluster.vms.has(id)) return String(id);
  return fail(`unable to get any free VMID in range [${lower}, ${upper}]`);
}

function status({ cluster, node: local }: Call) {
  const clustered = cluster.nodes.size > 1;
  const nodes = [...cluster.nodes.values()].map(({ name, address, online }, index) => ({
    id: `node/${name}`,
    type: 'node',
    name,
    ip: address,
    level: '',
    nodeid: clustered ? index + 1 : 0,
    online: Number(online),
    local: Number(name === local),
  }));
  const summary = {
    id: 'cluster',
    type: 'cluster',
    name: 'simulated',
    nodes: nodes.length,
    quorate: 1,
    version: 1,
  };
  return clustered ? [summary, ...nodes] : nodes;
}

/** Everyone may ask, but only an auditor is told the ID range. */
function options({ cluster: { nextIdRange }, rights }: Call) {
  const range =
    nextIdRange && Object.fromEntries(Object.entries(nextIdRange).map(([end, id]) => [end, String(id)]));
  return { 'allowed-tags': [], 'next-id': rights.hasAny('/', 'Sys.Audit') ? range : undefined };
}

function pciMappings({ cluster, rights, params }: Call) {
  const visible = [...cluster.pciMappings].filter(([id]) =>
    rights.hasAny(`/mapping/pci/${id}`, 'Mapping.Modify', 'Mapping.Use', 'Mapping.Audit'),
  );
  const checked = params['check-node'];
  const unmapped = [{ severity: 'warning', message: `No mapping for node ${checked}.` }];
  return visible.map(([id, nodes]) => ({
    id,
    type: 'pci',
    map: nodes.map((node) => `id=10de:2236,iommugroup=1,node=${node},path=0000:01:00.0`),
    ...(checked && { checks: nodes.includes(checked) ? [] : unmapped }),
  }));
}

function ipamStatus({ cluster, params, rights }: Call) {
  if (params.ipam !== 'pve') fail('Currently only PVE IPAM is supported!');
  const visible = cluster.sdn.rows.filter(({ zone, vnet }) =>
    rights.hasAny(`/sdn/zones/${zone}/${vnet}`, 'SDN.Audit', 'SDN.Allocate'),
  );
  return visible.map((row) => (cluster.major === 8 && row.vmid ? { ...row, vmid: String(row.vmid) } : row));
}

export const clusterRoutes: Route[] = [
  { endpoint: 'GET /version', unprivileged: true, handle: ({ cluster }) => VERSIONS[cluster.major] },
  {
    endpoint: 'GET /cluster/resources',
    parameters: { type: oneOf('vm storage node sdn') },
    unprivileged: true,
    handle: resources,
  },
  { endpoint: 'GET /cluster/nextid', parameters: { vmid }, unprivileged: true, handle: nextId },
  { endpoint: 'GET /cluster/status', permission: { path: '/', all: ['Sys.Audit'] }, handle: status },
  { endpoint: 'GET /cluster/options', unprivileged: true, handle: options },
  {
    endpoint: 'GET /cluster/mapping/pci',
    parameters: { 'check-node': text },
    unprivileged: true,
    handle: pciMappings,
  },
  { endpoint: 'GET /cluster/sdn/ipams/{ipam}/status', handle: ipamStatus },
];
