import { parseProperties } from '../proxmox/property-string.ts';
import { drivesOf, type VmConfig } from '../proxmox/vm-config.ts';

const SLOTS_ON_BUS = { ide: 4, sata: 6, scsi: 31, virtio: 16, net: 32, hostpci: 16 };

export type Bus = keyof typeof SLOTS_ON_BUS;

export function freeSlot(config: VmConfig, bus: Bus): string | undefined {
  return Array.from({ length: SLOTS_ON_BUS[bus] }, (_, index) => `${bus}${index}`).find(
    (slot) => !config[slot],
  );
}

/**
 * Buses that the guest has a driver for, best first. Cloud kernels have virtio-scsi and PIIX IDE, but neither
 * AHCI (SATA, and IDE on q35) nor Proxmox's default LSI controller; a bus that holds a disk works in any case.
 */
function visibleBuses(config: VmConfig): Bus[] {
  const hasDiskOn = (bus: Bus): boolean =>
    drivesOf(config).some((drive) => drive.kind === 'disk' && drive.bus === bus);
  const isQ35 = parseProperties(config.machine, 'type').type?.includes('q35');
  const works = {
    scsi: config.scsihw?.startsWith('virtio-scsi'),
    ide: !isQ35 && config.bios !== 'ovmf',
    sata: false,
  };
  return (['scsi', 'ide', 'sata'] as const).filter((bus) => works[bus] || hasDiskOn(bus));
}

/** An empty CD drive that the guest can see, else a new one; `scsihw` is set if that takes a controller. */
export function chooseSeedDrive(config: VmConfig): { slot?: string; scsihw?: string } {
  const buses = visibleBuses(config);
  if (buses.length === 0) {
    return { ...chooseSeedDrive({ ...config, scsihw: 'virtio-scsi-pci' }), scsihw: 'virtio-scsi-pci' };
  }
  const empty = drivesOf(config).filter(({ kind, volume }) => kind === 'cdrom' && volume === 'none');
  const existing = buses.flatMap((bus) => empty.filter((drive) => drive.bus === bus).map(({ slot }) => slot));
  return { slot: [...existing, ...buses.map((bus) => freeSlot(config, bus))].find(Boolean) };
}
