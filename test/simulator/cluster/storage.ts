import { fail } from '../errors.ts';
import { epochSeconds } from '../waiting.ts';

export interface Storage {
  id: string;
  type: 'dir' | 'nfs' | 'cephfs' | 'lvm' | 'lvmthin' | 'zfspool' | 'rbd';
  content: string[];
  shared: boolean;
  enabled: boolean;
  /** False for an enabled storage that cannot be reached. */
  active: boolean;
  /** The nodes that have it; all when unset. */
  nodes?: string[];
  total: number;
}

export interface Volume {
  volid: string;
  storage: string;
  /** Unset on shared storage. */
  node?: string;
  content: string;
  format: string;
  size: number;
  ctime: number;
  /** The VMID in a disk's name. */
  owner?: number;
  /** The volume ID of a linked clone's base. */
  base?: string;
  bytes?: Buffer;
}

export const holdsFiles = (storage: Storage) => ['dir', 'nfs', 'cephfs'].includes(storage.type);

const FILE_CONTENT = /^(iso|import|vztmpl|snippets|backup)\/[^/]+$/;
const DISK_NAME = /(?:^|\/)((?:vm|base)-(\d+)-[^/]+)$/;

export function parseVolid(volid: string) {
  const [, storage, name] =
    /^([a-z][\w.-]*):(.+)$/i.exec(volid) ?? fail(`unable to parse volume ID '${volid}'`);
  const content = FILE_CONTENT.exec(name)?.[1];
  if (content) return { storage, content, file: name };
  const [, file, owner] = DISK_NAME.exec(name) ?? fail(`unable to parse directory volume name '${name}'`);
  return { storage, content: 'images', file, owner: Number(owner) };
}

/** Where a directory storage keeps the volume, for task logs. */
export function pathOf(volid: string) {
  const { storage, content, file, owner } = parseVolid(volid);
  const root = storage === 'local' ? '/var/lib/vz' : `/mnt/pve/${storage}`;
  if (content === 'images') return `${root}/images/${owner}/${file}`;
  return `${root}/${content === 'iso' ? 'template/' : ''}${file}`;
}

export interface NewDisk {
  storage: string;
  owner: number;
  size: number;
  format?: string;
  /** `cloudinit`; the next free `disk-N` when unset. */
  label?: string;
  base?: Volume;
  bytes?: Buffer;
}

export class Storages {
  readonly definitions = new Map<string, Storage>();
  readonly volumes = new Map<string, Volume>();

  get(id: string) {
    return this.definitions.get(id) ?? fail(`storage '${id}' does not exist`);
  }

  /** The storage, provided that the node can use it, and for this content if one is named. */
  usable(node: string, id: string, content?: string) {
    const storage = this.get(id);
    if (!storage.enabled) fail(`storage '${id}' is disabled`);
    if (storage.nodes && !storage.nodes.includes(node))
      fail(`storage '${id}' is not available on node '${node}'`);
    if (!storage.active) fail(`storage '${id}' is not online`);
    if (content && !storage.content.includes(content)) {
      fail(`storage '${id}' does not support ${content === 'images' ? 'vm images' : `'${content}' content`}`);
    }
    return storage;
  }

  #key(node: string | undefined, volid: string) {
    const { storage, file } = parseVolid(volid);
    return `${this.get(storage).shared ? '' : node}|${storage}|${file}`;
  }

  find(node: string, volid: string) {
    return this.volumes.get(this.#key(node, volid));
  }

  existing(node: string, volid: string) {
    this.usable(node, parseVolid(volid).storage);
    return this.find(node, volid) ?? fail(`volume '${volid}' does not exist`);
  }

  /** What the node can see, on one storage or on all. */
  list(node: string, storage?: string) {
    return [...this.volumes.values()].filter(
      (volume) => (volume.node ?? node) === node && (storage ?? volume.storage) === volume.storage,
    );
  }

  /** Adds the volume, or silently replaces one of the same name. */
  put(node: string, volid: string, details: Partial<Volume>) {
    const { storage, content, file, owner } = parseVolid(volid);
    const volume: Volume = {
      format: content === 'iso' ? 'iso' : (/\.(\w+)$/.exec(file)?.[1] ?? 'raw'),
      size: details.bytes?.length ?? 0,
      ctime: epochSeconds(),
      ...details,
      volid,
      storage,
      content,
      owner,
      node: this.get(storage).shared ? undefined : node,
    };
    this.volumes.set(this.#key(node, volid), volume);
    return volume;
  }

  remove(volume: Volume) {
    this.volumes.delete(this.#key(volume.node, volume.volid));
  }

  /** LVM-thin clones outlive their base; the others need it. */
  isBaseInUse(base: Volume) {
    if (!/base-[^/]+$/.test(base.volid) || this.get(base.storage).type === 'lvmthin') return false;
    return [...this.volumes.values()].some(
      (volume) => volume.base === base.volid && volume.node === base.node,
    );
  }

  allocate(node: string, { storage: id, owner, size, format = 'raw', label, base, bytes }: NewDisk) {
    const storage = this.usable(node, id, 'images');
    const parent = base && storage.type !== 'lvmthin' ? `${base.volid.slice(id.length + 1)}/` : '';
    const volidOf = (name: string, extension = format) =>
      holdsFiles(storage) ? `${id}:${parent}${owner}/${name}.${extension}` : `${id}:${parent}${name}`;
    const taken = (index: number) =>
      ['raw', 'qcow2', 'vmdk'].some((extension) =>
        this.find(node, volidOf(`vm-${owner}-disk-${index}`, extension)),
      );
    let index = 0;
    while (taken(index)) index += 1;
    return this.put(node, volidOf(`vm-${owner}-${label ?? `disk-${index}`}`), {
      size,
      bytes,
      base: base?.volid,
    });
  }
}
