import { createHash, randomUUID } from 'node:crypto';
import { userOf } from './cluster/access.ts';
import type { Cluster } from './cluster/cluster.ts';
import { eraseVm, ownVolumes } from './cluster/disks.ts';
import { guestView, powerOff, powerOn } from './cluster/power.ts';
import { addStorage, addVm, cloneVm, editConfig } from './fixtures.ts';
import type { StorageSpec, VmSpec } from './fixtures.ts';

export interface Token {
  id: string;
  secret: string;
}

/** Path to privileges. */
export type Grants = Record<string, string[]>;

export const DRIVER_TOKEN_ID = 'rancher@pve!driver';

/** What an administrator could do behind the driver's back. It takes no time, locks or privileges. */
export class Controls {
  /** The raw state, for whatever has no method here. */
  readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  /** The live object of a VM, by VMID or name. Throws if there is none. */
  vm(which: number | string) {
    const vm =
      typeof which === 'number'
        ? this.cluster.vms.get(which)
        : this.vms().find(({ config }) => config.name === which);
    if (!vm) throw new Error(`The simulator has no VM ${which}`);
    return vm;
  }

  /** Every VM, templates included. */
  vms() {
    return [...this.cluster.vms.values()];
  }

  /** Every volume, or those of one content type, such as `iso`. */
  volumes(content?: string) {
    return [...this.cluster.storages.volumes.values()].filter(
      (volume) => volume.content === (content ?? volume.content),
    );
  }

  addVm(spec: VmSpec = {}) {
    return addVm(this.cluster, spec);
  }

  addTemplate(spec: VmSpec = {}) {
    return this.addVm({ ...spec, template: true });
  }

  /** Null removes a key. Listings show the change at once. */
  editVm(vmid: number, config: VmSpec['config']) {
    editConfig(this.vm(vmid).config, config);
    this.cluster.statistics.sample(this.vm(vmid));
  }

  cloneVm(vmid: number, spec: Parameters<typeof cloneVm>[2] = {}) {
    return cloneVm(this.cluster, this.vm(vmid), spec);
  }

  /** Moves the VM and its local disks. A running guest carries on. */
  migrateVm(vmid: number, node: string) {
    const vm = this.vm(vmid);
    for (const volume of ownVolumes(this.cluster, vm)) {
      this.cluster.storages.remove(volume);
      this.cluster.storages.put(node, volume.volid, volume);
    }
    vm.node = node;
  }

  startVm(vmid: number) {
    return powerOn(this.cluster, this.vm(vmid));
  }

  stopVm(vmid: number) {
    return powerOff(this.cluster, this.vm(vmid));
  }

  async pauseVm(vmid: number) {
    await this.cluster.backend.setPaused(guestView(this.cluster, this.vm(vmid)), true);
    this.vm(vmid).status = 'paused';
  }

  async deleteVm(vmid: number) {
    await this.stopVm(vmid);
    await eraseVm(this.cluster, this.vm(vmid));
  }

  /** No token gets rights on it: see `grant`. */
  addStorage(spec: StorageSpec) {
    return addStorage(this.cluster, spec);
  }

  /** The live definition: set `enabled`, `active`, `content` or `nodes` on it. */
  storage(id: string) {
    return this.cluster.storages.get(id);
  }

  /** `local:iso/debian.iso`, `local:777/vm-777-disk-0.raw`, ... */
  addVolume(
    volid: string,
    { node, ...details }: { node?: string; bytes?: Buffer; size?: number; ctime?: number } = {},
  ) {
    const [firstNode] = this.cluster.nodes.keys();
    return this.cluster.storages.put(node ?? firstNode, volid, details);
  }

  addPool(name: string) {
    this.cluster.pools.add(name);
  }

  addPciMapping(name: string, nodes = [...this.cluster.nodes.keys()]) {
    this.cluster.pciMappings.set(name, nodes);
  }

  /** `upper` is exclusive. */
  setNextIdRange(lower: number, upper: number) {
    this.cluster.nextIdRange = { lower, upper };
  }

  /** Makes download-url find these bytes at the URL, with no network involved. */
  offerDownload(url: string, bytes: Buffer) {
    this.cluster.downloads.set(url, bytes);
  }

  /** A privilege-separated token by default, with the grants given to it and to its user. */
  addToken(id: string, grants: Grants = {}, { separated = true } = {}): Token {
    const secret = randomUUID();
    this.cluster.access.addToken(id, secret, separated);
    for (const [path, privileges] of Object.entries(grants)) this.grant(path, privileges, id);
    return { id, secret };
  }

  /** Grants to a user, or to a token and its user. */
  grant(path: string, privileges: string[], to = DRIVER_TOKEN_ID) {
    for (const caller of [to, userOf(to)]) this.cluster.access.grant(caller, path, privileges);
  }

  /** Takes these privileges, or all on the path, from a user, or from a token and its user. */
  revoke(path: string, privileges?: string[], from = DRIVER_TOKEN_ID) {
    for (const caller of [from, userOf(from)]) this.cluster.access.revoke(caller, path, privileges);
  }

  /** Brings /cluster/resources and /pools up to date. */
  refreshListings() {
    this.cluster.statistics.sampleIfDue(this.cluster.vms.values(), 0);
  }

  /** Resolves when no task runs. */
  async tasksFinished() {
    for (let running; (running = this.cluster.runningTasks()).length > 0;) {
      await Promise.all(running.map((task) => task.done));
    }
  }

  /** A plain copy of all VMs and volumes. Equal before and after means no litter and no harm. */
  snapshot() {
    const vms = this.vms().map(({ vmid, key, node, pool, status, ha, config, pending }) => [
      vmid,
      structuredClone({ key, node, pool, status, ha, config, pending }),
    ]);
    const volumes = this.volumes().map(({ node = 'shared', volid, size, bytes, content }) => [
      `${node}/${volid}`,
      {
        size,
        sha1: bytes && content !== 'images' ? createHash('sha1').update(bytes).digest('hex') : undefined,
      },
    ]);
    return { vms: Object.fromEntries(vms), volumes: Object.fromEntries(volumes) };
  }
}
