import { randomUUID } from 'node:crypto';
import { copiedDrive, disksToCopy, inheritedConfig } from './cluster/cloning.ts';
import type { Cluster } from './cluster/cluster.ts';
import { convertToTemplate } from './cluster/disks.ts';
import { markRunning } from './cluster/power.ts';
import type { Storage } from './cluster/storage.ts';
import { newMac, newVm } from './cluster/vm.ts';
import type { Config, Vm } from './cluster/vm.ts';
import { parseSize } from './schema/property-string.ts';

export interface VmSpec {
  /** The lowest free one when unset. */
  vmid?: number;
  name?: string;
  /** The first node when unset. */
  node?: string;
  pool?: string;
  type?: 'qemu' | 'lxc';
  template?: boolean;
  /** Listed as running, with no guest behind it. `Simulator.startVm` boots one. */
  running?: boolean;
  ha?: boolean;
  /** The boot disk: 2G on `scsi0`, on the first storage for images, unless told otherwise. */
  disk?: false | { storage?: string; slot?: string; size?: string; options?: string; bytes?: Buffer };
  /** The slot for Proxmox's own cloud-init drive. */
  cloudInitDrive?: string;
  /** Laid over the defaults as it is; null removes a key. */
  config?: Record<string, string | number | null>;
}

export type StorageSpec = Partial<Storage> & { id: string };

export function addStorage(cluster: Cluster, { type = 'dir', ...spec }: StorageSpec) {
  const storage: Storage = {
    type,
    content: ['dir', 'nfs', 'cephfs'].includes(type)
      ? ['images', 'iso', 'import', 'snippets']
      : ['images', 'rootdir'],
    shared: ['nfs', 'cephfs', 'rbd'].includes(type),
    enabled: true,
    active: true,
    total: 2 ** 40,
    ...spec,
  };
  cluster.storages.definitions.set(storage.id, storage);
  return storage;
}

function freeVmid(cluster: Cluster, wanted?: number) {
  if (wanted !== undefined && cluster.vms.has(wanted)) throw new Error(`VMID ${wanted} is taken`);
  let vmid = wanted ?? 100;
  while (cluster.vms.has(vmid)) vmid += 1;
  return vmid;
}

function attachDisks(
  cluster: Cluster,
  { vmid: owner, node, config }: Vm,
  { disk = {}, cloudInitDrive }: VmSpec,
) {
  if (!disk) return;
  const forImages = [...cluster.storages.definitions.values()].find(
    ({ content, enabled }) => enabled && content.includes('images'),
  );
  const { storage = forImages!.id, slot = 'scsi0', size = '2G', options, bytes } = disk;
  const { volid } = cluster.storages.allocate(node, {
    storage,
    owner,
    size: parseSize(size),
    format: 'qcow2',
    bytes,
  });
  config[slot] = [volid, options, `size=${size}`].filter(Boolean).join(',');
  config.boot = `order=${slot}`;
  if (!cloudInitDrive) return;
  const drive = cluster.storages.allocate(node, {
    storage,
    owner,
    size: 4 * 2 ** 20,
    format: 'qcow2',
    label: 'cloudinit',
  });
  config[cloudInitDrive] = `${drive.volid},media=cdrom`;
}

export function editConfig(config: Config, changes: VmSpec['config'] = {}) {
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) delete config[key];
    else config[key] = String(value);
  }
}

function register(cluster: Cluster, vm: Vm, { pool, running, ha }: VmSpec) {
  if (pool) cluster.pools.add(pool);
  vm.pool = pool;
  if (running) markRunning(vm);
  if (ha) vm.ha = { state: running ? 'started' : 'stopped' };
  cluster.vms.set(vm.vmid, vm);
  cluster.sdn.register(vm);
  cluster.statistics.sample(vm);
  return vm;
}

export function addVm(cluster: Cluster, spec: VmSpec) {
  const vmid = freeVmid(cluster, spec.vmid);
  const [firstNode] = cluster.nodes.values();
  const vm = newVm(vmid, spec.node ?? firstNode.name, {
    name: spec.name ?? `vm-${vmid}`,
    ostype: 'l26',
    cores: '1',
    memory: '1024',
    agent: '1',
    scsihw: 'virtio-scsi-pci',
    net0: `virtio=${newMac()},bridge=${firstNode.bridges[0]}`,
    serial0: 'socket',
    vga: 'serial0',
    smbios1: `uuid=${randomUUID()}`,
    vmgenid: randomUUID(),
  });
  vm.type = spec.type ?? 'qemu';
  attachDisks(cluster, vm, spec);
  editConfig(vm.config, spec.config);
  if (spec.template) convertToTemplate(cluster, vm);
  return register(cluster, vm, spec);
}

/** A full clone, as a user makes in the web interface: it inherits the notes and tags. */
export function cloneVm(
  cluster: Cluster,
  source: Vm,
  spec: Pick<VmSpec, 'vmid' | 'name' | 'pool' | 'running' | 'config'>,
) {
  const vm = newVm(freeVmid(cluster, spec.vmid), source.node, inheritedConfig(source));
  for (const { slot, drive, disk } of disksToCopy(cluster, source, { newid: vm.vmid, full: true })) {
    vm.config[slot] = copiedDrive(drive, cluster.storages.allocate(vm.node, disk));
  }
  editConfig(vm.config, { ...(spec.name && { name: spec.name }), ...spec.config });
  vm.clonedFrom = source.clonedFrom;
  return register(cluster, vm, { pool: source.pool, ...spec });
}
