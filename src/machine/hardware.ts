// Works out, without any request, what must change in a clone. Preflight runs it on the template.
import { randomBytes } from 'node:crypto';
import type { Settings } from '../options/table.ts';
import { formatProperties, parseProperties } from '../proxmox/property-string.ts';
import {
  bootDiskOf,
  drivesOf,
  hasAgentEnabled,
  isNicSlot,
  macOf,
  nicSlotsOf,
  uuidOf,
  type VmConfig,
} from '../proxmox/vm-config.ts';
import { MACHINE_TAG } from './marker.ts';
import { chooseSeedDrive, freeSlot, type Bus } from './seed-drive.ts';

export const EMPTY_CD_DRIVE = 'none,media=cdrom';
const PROXMOX_MAC_PREFIX = 'bc:24:11';

export class HardwarePlan {
  /** The configuration as it will be. */
  readonly result: VmConfig;
  readonly changes: Record<string, string> = {};
  /** Proxmox's own cloud-init drives, whose seed would compete with ours. */
  readonly removals: string[] = [];
  readonly problems: string[] = [];
  readonly seedSlot: string;
  readonly growth?: { slot: string; sizeMiB: number };
  private readonly settings: Settings;

  constructor(
    { settings, usesAgent }: { settings: Settings; usesAgent: boolean },
    private readonly base: VmConfig,
  ) {
    this.settings = settings;
    this.result = { ...base };
    this.#applyVmConfig();
    this.#applySizes();
    this.#applyNics();
    this.seedSlot = this.#placeSeed();
    this.growth = this.#growBootDisk();
    this.#addDevices();
    this.#set('tags', [...new Set([...(settings.tags ?? []), MACHINE_TAG])].join(';'));
    if (usesAgent && !hasAgentEnabled(this.result) && !this.changes.agent) {
      this.#set('agent', formatProperties({ ...parseProperties(base.agent, 'enabled'), enabled: true }));
    }
  }

  #set(key: string, value: string): void {
    this.result[key] = value;
    this.changes[key] = value;
  }

  #add(bus: Bus, value: string): void {
    const slot = freeSlot(this.result, bus);
    if (slot) this.#set(slot, value);
    else this.problems.push(`the VM has no ${bus} slot left`);
  }

  #applyVmConfig(): void {
    for (const [key, value] of this.settings.vmConfig) {
      const [old] = drivesOf({ [key]: this.base[key] });
      if (old?.kind === 'disk') {
        this.problems.push(`vm-config: ${key} holds a disk of the template, which it would detach`);
      }
      if (key === this.settings.isoDevice || drivesOf({ [key]: value })[0]?.kind === 'cloud-init') {
        this.problems.push(`vm-config: ${key} would take the place of the machine's seed`);
      }
      this.#set(key, this.#keepingIdentity(key, value));
    }
  }

  /** The UUID proves ownership and a MAC finds the address, so a new value must not drop them. */
  #keepingIdentity(key: string, value: string): string {
    if (key === 'smbios1') return `${value},uuid=${uuidOf(this.base)}`;
    return isNicSlot(key) ? this.#withMac(value, macOf(this.base[key])) : value;
  }

  #applySizes(): void {
    const { processorSockets, processorCores, cpuType, memory, memoryBalloon, onboot } = this.settings;
    const wanted = {
      sockets: processorSockets,
      cores: processorCores,
      cpu: cpuType && formatProperties({ ...parseProperties(this.base.cpu, 'cputype'), cputype: cpuType }),
      memory: memory ?? (memoryBalloon || undefined),
      balloon: memoryBalloon ?? (this.changes.balloon ? undefined : memory),
      onboot: onboot ? 1 : undefined,
    };
    for (const [key, value] of Object.entries(wanted).filter(([, given]) => given !== undefined)) {
      if (key in this.changes) {
        this.problems.push(`vm-config: ${key} is also set by an option of its own; give only one`);
      }
      this.#set(key, String(value));
    }
  }

  #applyNics(): void {
    const { networkInterface: slot, bridge, vlan, mtu, firewall, extraNetwork } = this.settings;
    const given = Object.entries({ bridge, tag: vlan, mtu, firewall }).filter(([, value]) => value);
    const nic = this.result[slot] ?? (bridge && this.#withMac('virtio'));
    if (!nic) {
      this.problems.push(
        `network-interface: the template has no ${slot}; name one that it has, or set bridge to add it`,
      );
    } else if (given.length > 0) {
      this.#set(slot, formatProperties({ ...parseProperties(nic), ...Object.fromEntries(given) }));
    }
    for (const { vlan: tag, ...rest } of extraNetwork) {
      this.#add('net', this.#withMac(`virtio,${formatProperties({ ...rest, tag })}`));
    }
  }

  /** The seed names each NIC by its MAC, so a new one gets its MAC from us. */
  #withMac(nic: string, kept?: string): string {
    if (macOf(nic)) return nic;
    const mac = kept ?? newMacLike(this.base);
    const { model = 'virtio', ...rest } = parseProperties(nic, 'model');
    return formatProperties({ [model]: mac.toUpperCase(), ...rest });
  }

  #placeSeed(): string {
    for (const { slot, kind } of drivesOf(this.result)) {
      if (kind !== 'cloud-init') continue;
      this.removals.push(slot);
      delete this.result[slot];
    }
    // A removed slot stays out of the choice: Proxmox cannot delete and set one key in one write.
    const taken = {
      ...this.result,
      ...Object.fromEntries(this.removals.map((slot) => [slot, 'removed,media=cdrom'])),
    };
    const { isoDevice } = this.settings;
    const { slot = '', scsihw } = isoDevice ? { slot: isoDevice } : chooseSeedDrive(taken);
    if (!slot) this.problems.push('the VM has no slot left for the cloud-init ISO');
    if (drivesOf(this.result).some((drive) => drive.slot === slot && drive.kind === 'disk')) {
      this.problems.push(
        `iso-device: ${slot} holds a disk; name a CD drive or a free slot, or leave it unset`,
      );
    }
    if (scsihw) this.#set('scsihw', scsihw);
    this.#set(slot, EMPTY_CD_DRIVE);
    return slot;
  }

  #growBootDisk(): HardwarePlan['growth'] {
    const { diskSize } = this.settings;
    if (!diskSize) return undefined;
    const { slot, sizeMiB = 0 } = bootDiskOf(this.base) ?? {};
    if (!slot) this.problems.push('disk-size: the template has no disk');
    if (diskSize < sizeMiB) {
      this.problems.push(
        `disk-size: ${diskSize} MiB is below the template's ${sizeMiB} MiB, and disks cannot shrink`,
      );
    }
    return slot && diskSize > sizeMiB ? { slot, sizeMiB: diskSize } : undefined;
  }

  #addDevices(): void {
    const usualStorage = this.settings.storage ?? bootDiskOf(this.base)?.storage;
    for (const [index, disk] of this.settings.extraDisk.entries()) {
      const { size, storage = usualStorage, serial = `data${index + 1}` } = disk;
      // On Proxmox 9 a SCSI disk's name in /dev/disk/by-id has its slot in place of its serial.
      this.#add('virtio', formatProperties({ '': `${storage}:${size / 1024}`, serial }));
    }
    for (const mapping of this.settings.pciMapping) this.#add('hostpci', formatProperties({ ...mapping }));
  }
}

/** A random MAC with the datacenter's prefix, which the VM's first NIC shows. */
function newMacLike(config: VmConfig): string {
  const [firstNic = ''] = nicSlotsOf(config);
  const prefix = macOf(config[firstNic])?.slice(0, PROXMOX_MAC_PREFIX.length) ?? PROXMOX_MAC_PREFIX;
  return prefix + randomBytes(3).toString('hex').replace(/../g, ':$&');
}
