import type { Cluster } from '../cluster/cluster.ts';
import { holdsFiles, parseVolid, pathOf } from '../cluster/storage.ts';
import type { Storage } from '../cluster/storage.ts';
import { badParameters, fail } from '../errors.ts';
import { contentType, flag, integer, listOf, nodeName, splitList, storageId, vmid } from '../schema/types.ts';
import { upidUnlessDone } from './route.ts';
import type { Call, Route } from './route.ts';

const READ = ['Datastore.Audit', 'Datastore.AllocateSpace'];

export const visibleStorages = ({ cluster, rights }: Call, ...privileges: string[]) =>
  [...cluster.storages.definitions.values()].filter(({ id }) =>
    rights.hasAny(`/storage/${id}`, ...privileges),
  );

/** Linked clones and, on thin storage, all disks take next to no room. */
export function storageUsage(cluster: Cluster, node: string, { id, total, type }: Storage) {
  const thick = cluster.storages
    .list(node, id)
    .filter((volume) => volume.content !== 'images' || type === 'lvm');
  const used = thick.reduce((sum, volume) => sum + volume.size, 0);
  return { total, used, avail: Math.max(0, total - used), used_fraction: used / total };
}

/** Refuses a caller who may not read the volume or attach it to the VM. */
export function checkVolumeAccess({ cluster, rights }: Call, volid: string, forVm?: number) {
  const { storage, content, owner } = parseVolid(volid);
  const path = `/storage/${cluster.storages.get(storage).id}`;
  if (rights.hasAny(path, 'Datastore.Allocate')) return;
  if (content !== 'images') rights.requireAny(path, ...READ.toReversed());
  else if (owner !== forVm) {
    rights.require(path, 'Datastore.Audit');
    rights.require(`/vms/${owner}`, 'VM.Config.Disk');
  }
}

function listStorages(call: Call) {
  const { cluster, node, params } = call;
  const wanted = splitList(params.content);
  const target = params.target === node ? undefined : params.target;
  const isOn = (storage: Storage, name: string) => storage.enabled && (storage.nodes?.includes(name) ?? true);
  return visibleStorages(call, ...READ)
    .filter((storage) => storage.id === (params.storage ?? storage.id))
    .filter((storage) => wanted.length === 0 || wanted.some((content) => storage.content.includes(content)))
    .filter((storage) => params.enabled !== '1' || isOn(storage, node))
    .filter((storage) => !target || (storage.shared && isOn(storage, node) && isOn(storage, target)))
    .map((storage) => {
      const active = isOn(storage, node) && storage.active;
      return {
        storage: storage.id,
        type: storage.type,
        content: storage.content.join(','),
        shared: Number(storage.shared),
        enabled: Number(isOn(storage, node)),
        active: Number(active),
        ...(active ? storageUsage(cluster, node, storage) : { total: 0, used: 0, avail: 0 }),
      };
    });
}

function listContent(call: Call) {
  const { cluster, node, params } = call;
  const storage = cluster.storages.usable(node, params.storage);
  const readable = (volid: string) => {
    try {
      checkVolumeAccess(call, volid);
      return true;
    } catch {
      return false;
    }
  };
  return cluster.storages
    .list(node, storage.id)
    .filter(({ content }) => storage.content.includes(content) && content === (params.content ?? content))
    .filter(({ volid, owner }) => (!params.vmid || owner === Number(params.vmid)) && readable(volid))
    .map(({ volid, content, format, size, ctime, owner }) => ({
      volid,
      content,
      format,
      size,
      ctime,
      vmid: owner,
    }));
}

function deleteVolume(call: Call) {
  const { cluster, node, params, rights } = call;
  const volid = params.volume.includes(':') ? params.volume : `${params.storage}:${params.volume}`;
  const { storage: id, owner } = parseVolid(volid);
  if (id !== params.storage) badParameters({ storage: `storage ID mismatch (${id} != ${params.storage})` });
  const storage = cluster.storages.get(id);
  rights.require(`/storage/${id}`, 'Datastore.Allocate');
  const task = call.startTask('imgdel', owner ? `${owner}@${id}` : id, async (running) => {
    await running.work(cluster.durations.smallTask);
    cluster.storages.usable(node, id);
    const volume = cluster.storages.find(node, volid);
    if (volume && cluster.storages.isBaseInUse(volume))
      fail(`base volume '${volid}' is still in use by linked clones`);
    if (volume) cluster.storages.remove(volume);
    else if (holdsFiles(storage)) running.log.push(`disk image '${pathOf(volid)}' does not exist`);
    running.log.push(`Removed volume '${volid}'`);
  });
  return upidUnlessDone(task, params.delay);
}

export const storageRoutes: Route[] = [
  {
    endpoint: 'GET /nodes/{node}/storage',
    parameters: { content: listOf(contentType), enabled: flag, storage: storageId, target: nodeName },
    handle: listStorages,
  },
  {
    endpoint: 'GET /nodes/{node}/storage/{storage}/content',
    parameters: { content: contentType, vmid },
    permission: { path: '/storage/{storage}', any: READ },
    handle: listContent,
  },
  {
    endpoint: 'DELETE /nodes/{node}/storage/{storage}/content/{volume}',
    parameters: { storage: storageId, delay: integer(1, 30) },
    handle: deleteVolume,
  },
];
