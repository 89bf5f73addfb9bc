import type { AttachedDrive, GuestVm } from '../guest-backend.ts';
import { readIso } from './iso9660.ts';
import { accountsOf, parseYaml, readUserData } from './user-data.ts';
import type { CloudConfig } from './user-data.ts';

export type Seed = NonNullable<ReturnType<typeof readSeed>>;

function controllerOf({ slot }: AttachedDrive, { scsihw = 'lsi', machine = '' }: GuestVm['config']) {
  if (slot.startsWith('scsi')) return scsihw.startsWith('virtio-scsi') ? 'virtio-scsi' : scsihw;
  if (slot.startsWith('ide')) return machine.includes('q35') ? 'ahci' : 'piix';
  return slot.startsWith('sata') ? 'ahci' : 'virtio-blk';
}

/** A cloud kernel drives virtio-scsi and PIIX IDE; a guest also drives whatever it booted from. */
function visibleCds({ drives, config }: GuestVm, genericKernel: boolean) {
  const bootDisk = drives.find(({ slot, cdrom }) => !cdrom && (config.boot?.includes(slot) ?? true));
  const driven = ['virtio-scsi', 'piix', bootDisk && controllerOf(bootDisk, config)];
  return drives.filter(
    (drive) => drive.cdrom && (genericKernel || driven.includes(controllerOf(drive, config))),
  );
}

/** What cloud-init takes from the VM's CD drives, if it finds a NoCloud seed of the caller's there. */
export function readSeed(vm: GuestVm, genericKernel: boolean) {
  const cds = visibleCds(vm, genericKernel);
  // Proxmox's own drive has the same label. Which of two wins is up to the guest, so assume the worst.
  if (cds.some(({ volid }) => /vm-\d+-cloudinit/.test(volid))) return undefined;
  const images = cds.map(({ bytes }) => bytes && readIso(bytes));
  const image = images.find(
    (iso) => iso && /^(cidata|CIDATA)$/.test(iso.label) && iso.files['user-data'] && iso.files['meta-data'],
  );
  if (!image) return undefined;
  const files = Object.fromEntries(
    Object.entries(image.files).map(([name, bytes]) => [name, bytes.toString()]),
  );
  const metaData: CloudConfig = parseYaml(files['meta-data']) ?? {};
  const network: CloudConfig | undefined = parseYaml(files['network-config'] ?? '') ?? undefined;
  const userData = readUserData(files['user-data'], metaData['local-hostname']);
  return {
    files,
    metaData,
    network: (network?.network ?? network) as typeof network,
    ...userData,
    accounts: accountsOf(userData.config),
  };
}
