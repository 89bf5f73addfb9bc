// What dead creates left in Proxmox, recognised by the marker and by the names of our uploads alone.
import type { Api } from '../proxmox/api.ts';
import { onlineNodeNames } from '../proxmox/cluster.ts';
import { ignoring } from '../proxmox/errors.ts';
import { deleteVolume, holds, listStorages, listVolumes } from '../proxmox/storage.ts';
import { drivesOf } from '../proxmox/vm-config.ts';
import { listVms, readConfig } from '../proxmox/vms.ts';
import { creatingUntil, parseMarker, parseUploadName } from './marker.ts';
import { findVm, type OwnVm } from './ownership.ts';
import { bareRecord } from './record.ts';
import { removeVm } from './removal.ts';

export type Leftover = { id: string; node: string } & (
  { kind: 'vm'; vmid: number; name: string } | { kind: 'file'; volume: string }
);

/** `deadIds`: machines whose creating process is known to have died, so that their time need not run out. */
export async function findLeftovers(api: Api, deadIds: readonly string[]): Promise<Leftover[]> {
  const nodes = await onlineNodeNames(api);
  const isDead = (id: string, until: number = Infinity): boolean =>
    deadIds.includes(id) || until < api.connection.transport.now();
  const leftovers: Leftover[] = [];
  const inUse = new Set<string>();
  for (const { vmid, node, config } of await readAllVms(api, nodes)) {
    const marker = parseMarker(config.description);
    const isUnfinished = marker?.state === 'creating' && marker.vmid === vmid && !config.template;
    if (isUnfinished && isDead(marker.id, marker.until)) {
      leftovers.push({ kind: 'vm', id: marker.id, node, vmid, name: config.name ?? '' });
    } else drivesOf(config).forEach(({ volume }) => inUse.add(volume));
  }
  for (const { node, volid: volume, ctime = Infinity } of await listUploads(api, nodes)) {
    const upload = parseUploadName(volume);
    if (!upload || inUse.has(volume)) continue;
    const hasDeadVm = leftovers.some(({ id }) => id === upload.id);
    if (hasDeadVm || isDead(upload.id, creatingUntil(ctime * 1000, upload.timeoutMs))) {
      leftovers.push({ kind: 'file', id: upload.id, node, volume });
    }
  }
  return leftovers;
}

/** Only a VM's configuration shows its notes, so every visible VM is read. */
async function readAllVms(api: Api, nodes: readonly string[]): Promise<OwnVm[]> {
  const listed = (await Promise.all(nodes.map((node) => listVms(api, node))))
    .flat()
    .sort((a, b) => a.vmid - b.vmid);
  const read = listed.map(async ({ node, vmid }) => {
    const config = await readConfig(api, { node, vmid }).catch(ignoring('no-such-vm', 'forbidden'));
    return config ? [{ node, vmid, config }] : [];
  });
  return (await Promise.all(read)).flat();
}

async function listUploads(
  api: Api,
  nodes: readonly string[],
): Promise<{ node: string; volid: string; ctime?: number }[]> {
  const seenShared = new Set<string>();
  const uploads = [];
  for (const node of nodes) {
    for (const entry of await listStorages(api, node)) {
      if (!entry.active || seenShared.has(entry.storage)) continue;
      if (entry.shared) seenShared.add(entry.storage);
      for (const content of ['iso', 'import'].filter((kind) => holds(entry, kind))) {
        const volumes = await listVolumes(api, { node, storage: entry.storage }, content);
        uploads.push(...volumes.map((volume) => ({ ...volume, node })));
      }
    }
  }
  return uploads;
}

/** Returns false for a VM whose create has finished since it was listed. */
export async function removeLeftover(api: Api, leftover: Leftover): Promise<boolean> {
  if (leftover.kind === 'file') return deleteVolume(api, leftover.node, leftover.volume).then(() => true);
  const { id, name, node, vmid } = leftover;
  const record = { ...bareRecord(id, name, [node]), node, vmid };
  const vm = await findVm(api, record);
  if (vm && parseMarker(vm.config.description)?.state !== 'creating') return false;
  await removeVm(api, record);
  return true;
}
