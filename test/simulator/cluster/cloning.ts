import { randomUUID } from 'node:crypto';
import { printDrive, printNic, printSize } from '../schema/property-string.ts';
import type { Properties } from '../schema/property-string.ts';
import type { Cluster } from './cluster.ts';
import type { NewDisk, Volume } from './storage.ts';
import { drivesOf, isCloudInitDrive, isOwnDrive, newMac, nicsOf } from './vm.ts';
import type { Config, Vm } from './vm.ts';

/** A clone's config before its disks are copied: new identities, and all else inherited. */
export function inheritedConfig({ config: source, vmid }: Vm): Config {
  const config = Object.fromEntries(
    Object.entries(source).filter(([key]) => !/^(unused\d+|template|lock)$/.test(key)),
  );
  for (const [slot, nic] of nicsOf(source)) config[slot] = printNic({ ...nic, macaddr: newMac() });
  for (const [slot, drive] of drivesOf(source)) if (isOwnDrive(drive)) delete config[slot];
  const otherSmbios = (source.smbios1 ?? '').split(',').filter((part) => part && !part.startsWith('uuid='));
  config.smbios1 = [`uuid=${randomUUID()}`, ...otherSmbios].join(',');
  if (source.vmgenid) config.vmgenid = randomUUID();
  config.name = `Copy-of-VM-${source.name ?? vmid}`;
  return config;
}

interface CopyOptions {
  newid: number;
  full: boolean;
  storage?: string;
  format?: string;
}

/** For each of the source's own drives, the disk to allocate for the clone. */
export function disksToCopy(cluster: Cluster, source: Vm, { newid, full, storage, format }: CopyOptions) {
  const own = drivesOf(source.config).filter(([, drive]) => isOwnDrive(drive));
  return own.map(([slot, drive]) => {
    const volume = cluster.storages.existing(source.node, drive.file);
    const linked = !full && !isCloudInitDrive(drive);
    const disk: NewDisk = {
      storage: storage ?? volume.storage,
      owner: newid,
      size: volume.size,
      format: linked ? 'qcow2' : (format ?? volume.format),
      label: isCloudInitDrive(drive) ? 'cloudinit' : undefined,
      base: linked ? volume : undefined,
      bytes: volume.bytes,
    };
    return { slot, drive, disk };
  });
}

export const copiedDrive = (drive: Properties, copy: Volume) =>
  printDrive({ ...drive, file: copy.volid, size: printSize(copy.size) });
