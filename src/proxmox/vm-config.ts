// Reading a VM's configuration.
import { normalMac } from '../support/ip.ts';
import { parseProperties } from './property-string.ts';

export type VmConfig = Record<string, string | undefined>;

interface Drive {
  slot: string;
  bus: string;
  /** `storage:name`, `none`, or a device's path. */
  volume: string;
  storage?: string;
  kind: 'disk' | 'cdrom' | 'cloud-init';
  sizeMiB?: number;
}

const MIB_IN: Record<string, number> = { '': 2 ** -20, K: 2 ** -10, M: 1, G: 2 ** 10, T: 2 ** 20 };

export function drivesOf(config: VmConfig): Drive[] {
  return Object.entries(config).flatMap(([slot, value]): Drive[] => {
    const [, bus] = /^(ide|sata|scsi|virtio|efidisk|tpmstate|unused)\d+$/.exec(slot) ?? [];
    if (!bus || !value) return [];
    const { file: volume = '', media, size = '' } = parseProperties(value, 'file');
    const [, amount, unit = ''] = /^([\d.]+)([KMGT]?)$/.exec(size) ?? [];
    const kind = kindOfDrive(volume, media);
    const sizeMiB = amount ? Number(amount) * (MIB_IN[unit] ?? 1) : undefined;
    return [{ slot, bus, volume, storage: /^([\w.-]+):/.exec(volume)?.[1], kind, sizeMiB }];
  });
}

function kindOfDrive(volume: string, media: string | undefined): Drive['kind'] {
  if (/[:/](?:vm-\d+-)?cloudinit(?:\.\w+)?$/.test(volume)) return 'cloud-init';
  return media === 'cdrom' ? 'cdrom' : 'disk';
}

/** Each disk's volume, by slot. */
export function disksOf(config: VmConfig): Record<string, string> {
  const disks = drivesOf(config).filter(({ kind }) => kind === 'disk');
  return Object.fromEntries(disks.map(({ slot, volume }) => [slot, volume]));
}

export function bootDiskOf(config: VmConfig): Drive | undefined {
  const disks = drivesOf(config)
    .filter(({ kind, bus }) => kind === 'disk' && ['ide', 'sata', 'scsi', 'virtio'].includes(bus))
    .sort((a, b) => a.slot.localeCompare(b.slot, 'en', { numeric: true }));
  const order = parseProperties(config.boot).order?.split(';') ?? [config.bootdisk];
  return order.flatMap((slot) => disks.filter((disk) => disk.slot === slot))[0] ?? disks[0];
}

/** The VMID that a volume is destroyed with. */
export function ownerOf(volume: string): number | undefined {
  const [, byDirectory, byName] = /[:/](\d+)\/[^/]+$|[:/]vm-(\d+)-[^/]*$/.exec(volume) ?? [];
  return Number(byDirectory ?? byName) || undefined;
}

export function isNicSlot(key: string): boolean {
  return /^net\d+$/.test(key);
}

export function nicSlotsOf(config: VmConfig): string[] {
  return Object.keys(config)
    .filter(isNicSlot)
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
}

export function macOf(nic: string | undefined): string | undefined {
  return Object.values(parseProperties(nic)).map(normalMac).find(Boolean);
}

export function uuidOf(config: VmConfig): string | undefined {
  return parseProperties(config.smbios1).uuid?.toLowerCase();
}

export function tagsOf(vm: { tags?: string }): string[] {
  return vm.tags?.toLowerCase().split(/[;,\s]+/) ?? [];
}

export function memoryOf(config: VmConfig): number {
  return Number(parseProperties(config.memory, 'current').current ?? 512);
}

export function hasAgentEnabled(config: VmConfig): boolean {
  return /^(?:1|on|yes|true)$/i.test(parseProperties(config.agent, 'enabled').enabled ?? '');
}
