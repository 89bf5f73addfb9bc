import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { fail } from '../errors.ts';
import { isDriveSlot } from '../schema/drives.ts';
import { isOn, parseDrive, parseNic, parseProperties, parseSize } from '../schema/property-string.ts';
import type { Properties } from '../schema/property-string.ts';

export type Config = Record<string, string>;

export interface Vm {
  /** Tells this VM from others that had or will have its VMID. */
  readonly key: string;
  readonly vmid: number;
  /** A container only takes up its ID and a row in listings. */
  type: 'qemu' | 'lxc';
  node: string;
  pool?: string;
  config: Config;
  /** Changes that wait for the next start; null deletes the key. */
  pending: Record<string, string | null>;
  status: 'stopped' | 'running' | 'paused';
  /** Set while it runs. */
  run?: { startedAt: number; netout: number; poweredOff: Promise<void> };
  /** Set when HA manages it. */
  ha?: { state: string; group?: string; comment?: string };
  clonedFrom?: number;
}

export const newVm = (vmid: number, node: string, config: Config): Vm => ({
  key: randomUUID(),
  vmid,
  type: 'qemu',
  node,
  config,
  pending: {},
  status: 'stopped',
});

export const newMac = () =>
  `BC:24:11:${randomBytes(3).toString('hex').toUpperCase().match(/../g)!.join(':')}`;

export const isNicSlot = (key: string) => /^net\d+$/.test(key);
export const isCloudInitDrive = (drive: Properties) => /[:/](vm-\d+-)?cloudinit(\.\w+)?$/.test(drive.file);
export const isCdrom = (drive: Properties) => drive.media === 'cdrom';
export const hasVolume = (drive: Properties) => drive.file.includes(':');
/** A disk or a cloud-init drive: something that is copied and destroyed with its VM, unlike an ISO. */
export const isOwnDrive = (drive: Properties) =>
  hasVolume(drive) && (!isCdrom(drive) || isCloudInitDrive(drive));

const slotsOf = (config: Config, isSlot: (key: string) => boolean, parse: (value: string) => Properties) =>
  Object.keys(config)
    .filter(isSlot)
    .toSorted()
    .map((slot): [string, Properties] => [slot, parse(config[slot])]);

export const drivesOf = (config: Config) => slotsOf(config, isDriveSlot, parseDrive);
export const unusedDisksOf = (config: Config) =>
  slotsOf(config, (key) => key.startsWith('unused'), parseDrive);
export const nicsOf = (config: Config) => slotsOf(config, isNicSlot, parseNic);
export const pciDevicesOf = (config: Config) =>
  slotsOf(
    config,
    (key) => key.startsWith('hostpci'),
    (value) => parseProperties(value, 'host'),
  );

export const isTemplate = (vm: Vm) => vm.config.template === '1';
export const agentEnabled = (config: Config) => isOn(parseProperties(config.agent ?? '0', 'enabled').enabled);
export const memoryMiB = (config: Config) =>
  Number(parseProperties(config.memory ?? '512', 'current').current);
export const cpuCount = (config: Config) => Number(config.cores ?? 1) * Number(config.sockets ?? 1);
export const bootOrder = (config: Config) => parseProperties(config.boot ?? '', 'legacy').order?.split(';');

export function bootDiskSize(config: Config) {
  const drives = (bootOrder(config) ?? []).filter((slot) => isDriveSlot(slot) && config[slot]);
  const disk = drives.map((slot) => parseDrive(config[slot])).find((drive) => !isCdrom(drive));
  return parseSize(disk?.size ?? '0');
}

export function configWithPending(vm: Vm): Config {
  const merged = Object.entries({ ...vm.config, ...vm.pending });
  return Object.fromEntries(merged.filter((entry): entry is [string, string] => entry[1] !== null));
}

export const digestOf = (vm: Vm) =>
  createHash('sha1')
    .update(JSON.stringify([vm.config, vm.pending]))
    .digest('hex');

export function checkUnlocked(vm: Vm) {
  if (vm.config.lock) fail(`VM is locked (${vm.config.lock})`);
}

export function checkUnprotected(vm: Vm, action: string) {
  if (vm.config.protection === '1') fail(`${action} - protection mode enabled`);
}
