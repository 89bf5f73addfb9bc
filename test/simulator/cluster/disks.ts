import { fail } from '../errors.ts';
import { parseDrive, printDrive, printSize } from '../schema/property-string.ts';
import { sleep } from '../waiting.ts';
import type { Cluster } from './cluster.ts';
import { guestView } from './power.ts';
import { holdsFiles, parseVolid } from './storage.ts';
import type { NewDisk, Volume } from './storage.ts';
import {
  configWithPending,
  drivesOf,
  hasVolume,
  isCdrom,
  isCloudInitDrive,
  isOwnDrive,
  unusedDisksOf,
} from './vm.ts';
import type { Vm } from './vm.ts';

/** `STORAGE:GIB` asks for a new disk. */
export const NEW_DISK = /^([^/:\s]+):(\d+(?:\.\d+)?)$/;

const QCOW2_MAGIC = 'QFI\xFB';

export function allocateDisk(cluster: Cluster, node: string, disk: NewDisk) {
  return cluster.withStorageLock(node, disk.storage, async () => {
    await sleep(cluster.durations.diskAllocation);
    return cluster.storages.allocate(node, disk);
  });
}

function virtualSize({ content, format, size, bytes, volid }: Volume) {
  if (content !== 'import' || format !== 'qcow2' || !bytes) return size;
  if (bytes.length < 32 || bytes.toString('latin1', 0, 4) !== QCOW2_MAGIC) {
    fail(`could not get size of '${volid}' - Image is not in qcow2 format`);
  }
  return Number(bytes.readBigUInt64BE(24));
}

function diskToCreate(cluster: Cluster, vm: Vm, slot: string, value: string): NewDisk | undefined {
  const drive = parseDrive(value);
  const storage = drive.file.split(':')[0];
  const owner = vm.vmid;
  if (drive.file === `${storage}:cloudinit`)
    return { storage, owner, size: 4 * 2 ** 20, format: 'qcow2', label: 'cloudinit' };
  const gibibytes = NEW_DISK.exec(drive.file)?.[2];
  if (gibibytes === undefined) return undefined;
  if (!drive['import-from']) {
    const size = { efidisk0: 528 * 1024, tpmstate0: 4 * 2 ** 20 }[slot] ?? Number(gibibytes) * 2 ** 30;
    return { storage, owner, size, format: drive.format };
  }
  const source = cluster.storages.existing(vm.node, drive['import-from']);
  return {
    storage,
    owner,
    size: virtualSize(source),
    format: drive.format ?? source.format,
    bytes: source.bytes,
  };
}

/** Turns a drive as it was asked for into the drive as it is stored, allocating or importing its disk. */
export async function realiseDrive(cluster: Cluster, vm: Vm, slot: string, value: string) {
  const { 'import-from': _source, ...drive } = parseDrive(value);
  if (!hasVolume(drive)) return printDrive(drive);
  const wanted = diskToCreate(cluster, vm, slot, value);
  if (wanted && drive.format && drive.format !== 'raw' && !holdsFiles(cluster.storages.get(wanted.storage))) {
    fail(`unsupported format '${drive.format}'`);
  }
  if (wanted) delete drive.format;
  const volume = wanted
    ? await allocateDisk(cluster, vm.node, wanted)
    : cluster.storages.existing(vm.node, drive.file);
  if (isCloudInitDrive(drive)) return printDrive({ ...drive, file: volume.volid, media: 'cdrom' });
  return printDrive({ ...drive, file: volume.volid, size: printSize(volume.size) });
}

/** Renames the VM's disks to base images. Thick LVM has none, which is why it cannot link. */
export function convertToTemplate(cluster: Cluster, vm: Vm) {
  vm.config.template = '1';
  for (const [slot, drive] of drivesOf(vm.config)) {
    if (!hasVolume(drive) || isCdrom(drive)) continue;
    const volume = cluster.storages.existing(vm.node, drive.file);
    const storage = cluster.storages.get(volume.storage);
    if (storage.type === 'lvm') continue;
    const name = parseVolid(volume.volid).file.replace(/^vm-/, 'base-');
    const file = `${storage.id}:${holdsFiles(storage) ? `${vm.vmid}/` : ''}${name}`;
    cluster.storages.remove(volume);
    cluster.storages.put(vm.node, file, volume);
    vm.config[slot] = printDrive({ ...drive, file });
  }
}

/** The volumes that the config names and that carry the VM's ID. Another VM's disk is not among them. */
export function ownVolumes(cluster: Cluster, vm: Vm) {
  const drives = [vm.config, configWithPending(vm)].flatMap((config) => [
    ...drivesOf(config),
    ...unusedDisksOf(config),
  ]);
  const found = drives
    .filter(([, drive]) => isOwnDrive(drive))
    .map(([, { file }]) => cluster.storages.find(vm.node, file));
  return [...new Set(found)].filter((volume): volume is Volume => volume?.owner === vm.vmid);
}

/** Takes a stopped VM out of the cluster, with its disks, pool membership, HA entry and access list. */
export async function eraseVm(cluster: Cluster, vm: Vm) {
  const view = guestView(cluster, vm);
  for (const volume of ownVolumes(cluster, vm)) cluster.storages.remove(volume);
  cluster.sdn.release(vm);
  cluster.access.forgetPath(`/vms/${vm.vmid}`);
  cluster.vms.delete(vm.vmid);
  await cluster.backend.destroy(view);
}
