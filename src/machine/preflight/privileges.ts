import type { HardwarePlan } from '../hardware.ts';
import { drivesOf } from '../../proxmox/vm-config.ts';

export const LIFE_CYCLE_PRIVILEGES = [
  'VM.Allocate',
  'VM.Audit',
  'VM.PowerMgmt',
  'VM.Config.CDROM',
  'VM.Config.Options',
];
export const SEED_PRIVILEGES = ['Datastore.Allocate', 'Datastore.AllocateTemplate'];

export function agentPrivilege(version: number): string {
  return version >= 9 ? 'VM.GuestAgent.Audit' : 'VM.Monitor';
}

/** Settings that are not listed need VM.Config.Options, or are for Proxmox itself to refuse. */
const PRIVILEGE_BY_KEY: [RegExp, string][] = [
  [/^(?:cores|sockets|cpu|cpulimit|cpuunits|vcpus|smp|numa\d*)$/, 'VM.Config.CPU'],
  [/^(?:memory|balloon|shares|allow-ksm)$/, 'VM.Config.Memory'],
  [/^(?:boot|bootdisk|vmstatestorage)$/, 'VM.Config.Disk'],
  [/^net\d+$/, 'VM.Config.Network'],
  [
    /^(?:acpi|hotplug|kvm|machine|scsihw|smbios1|tablet|vga|watchdog|audio0|rng0|(?:serial|hostpci|usb)\d+)$/,
    'VM.Config.HWType',
  ],
];

/** What the planned changes need on the new VM, beyond its life cycle. */
export function privilegesFor({ changes, removals, growth }: HardwarePlan): string[] {
  const writesDisks = growth || drivesOf(changes).some(({ kind }) => kind === 'disk');
  return [
    ...Object.keys(changes).flatMap(
      (key) => PRIVILEGE_BY_KEY.find(([pattern]) => pattern.test(key))?.[1] ?? [],
    ),
    ...(writesDisks ? ['VM.Config.Disk'] : []),
    ...(removals.length > 0 ? ['VM.Config.Cloudinit'] : []),
  ];
}

export const TEMPLATE_PRIVILEGES = [
  'VM.Allocate',
  'VM.Audit',
  ...['CDROM', 'CPU', 'Disk', 'HWType', 'Memory', 'Network', 'Options'].map((part) => `VM.Config.${part}`),
];
