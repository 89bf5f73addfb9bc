import { NEW_DISK } from '../cluster/disks.ts';
import { parseVolid } from '../cluster/storage.ts';
import { isCdrom, isCloudInitDrive, isNicSlot } from '../cluster/vm.ts';
import { badParameters, fail } from '../errors.ts';
import { isDriveSlot } from '../schema/drives.ts';
import { parseDrive, parseNic, parseProperties } from '../schema/property-string.ts';
import type { Call } from './route.ts';
import { checkVolumeAccess } from './storage.ts';

/** Any one of a row's privileges allows its keys. A key in no row is for root@pam alone. */
const KEY_PRIVILEGES: [RegExp, ...string[]][] = [
  [/^(cores|cpu|cpulimit|cpuunits|numa\d*|smp|sockets|vcpus)$/, 'VM.Config.CPU'],
  [/^(memory|balloon|shares|allow-ksm)$/, 'VM.Config.Memory'],
  [
    /^(acpi|hotplug|kvm|machine|scsihw|smbios1|tablet|vga|watchdog|audio0|rng0|(serial|usb|hostpci)\d+)$/,
    'VM.Config.HWType',
  ],
  [
    /^(agent|autostart|bios|description|keyboard|localtime|migrate_\w+|name|onboot|ostype)$/,
    'VM.Config.Options',
  ],
  [/^(protection|reboot|startdate|startup|tags|tdf|template)$/, 'VM.Config.Options'],
  [/^(boot|bootdisk|vmstatestorage|(unused|virtiofs)\d+)$/, 'VM.Config.Disk'],
  [/^freeze$/, 'VM.PowerMgmt'],
  [/^net\d+$/, 'VM.Config.Network'],
  [/^(ci[a-z]+|nameserver|searchdomain|sshkeys|ipconfig\d+)$/, 'VM.Config.Cloudinit', 'VM.Config.Network'],
];

function checkDevice({ rights }: Call, key: string, value: string) {
  if (key.startsWith('serial') && value !== 'socket')
    fail(`only root can set '${key}' config for real devices`);
  if (!/^(hostpci|usb)/.test(key)) return;
  const { host, mapping } = parseProperties(value, 'host');
  if (mapping) rights.require(`/mapping/${key.startsWith('usb') ? 'usb' : 'pci'}/${mapping}`, 'Mapping.Use');
  else if (host !== 'spice') fail(`only root can set '${key}' config for non-mapped devices`);
}

/** Checks the right to set or remove one key, on the VM's path or, for a new VM, on its pool's. */
export function checkKeyRights(call: Call, path: string, key: string, value?: string) {
  const { rights } = call;
  if (rights.caller === 'root@pam') return;
  if (isDriveSlot(key)) {
    if (value === undefined) return;
    const drive = parseDrive(value);
    if (isCloudInitDrive(drive)) rights.require(path, 'VM.Config.Cloudinit', 'VM.Config.CDROM');
    else rights.require(path, isCdrom(drive) ? 'VM.Config.CDROM' : 'VM.Config.Disk');
    return;
  }
  const [, ...privileges] =
    KEY_PRIVILEGES.find(([keys]) => keys.test(key)) ?? fail(`only root can set '${key}' config`);
  if (value !== undefined) checkDevice(call, key, value);
  rights.requireAny(path, ...privileges);
  if (key === 'startup') rights.require('/', 'Sys.Modify');
}

export function checkBridgeRights({ cluster, rights }: Call, value: string) {
  const { bridge, tag } = parseNic(value);
  if (bridge) rights.require(cluster.sdn.aclPath(bridge, tag), 'SDN.Use');
}

function checkSource(call: Call, slot: string, source: string, vmid: number) {
  if (source.startsWith('/')) fail('Only root can pass arbitrary filesystem paths.');
  const { content, owner } = parseVolid(source);
  if (content !== 'images' && content !== 'import') {
    badParameters({ [slot]: `${source} has wrong type '${content}' - needs to be 'images' or 'import'` });
  }
  if (owner) call.rights.require(`/vms/${owner}`, 'VM.Clone');
  else checkVolumeAccess(call, source, vmid);
}

function checkDrive(call: Call, slot: string, value: string, vmid: number) {
  const drive = parseDrive(value);
  const [, storage, size] = NEW_DISK.exec(drive.file) ?? /^(.+):cloudinit$/.exec(drive.file) ?? [];
  if (drive['import-from']) {
    if (size !== '0')
      badParameters({
        [slot]: "'import-from' requires special syntax - use <storage ID>:0,import-from=<source>",
      });
    checkSource(call, slot, drive['import-from'], vmid);
  }
  if (storage) {
    call.rights.require(`/storage/${storage}`, 'Datastore.AllocateSpace');
    call.cluster.storages.usable(call.node, storage, 'images');
  } else if (drive.file.startsWith('/')) fail('Only root can pass arbitrary filesystem paths.');
  else if (drive.file !== 'none' && drive.file !== 'cdrom') {
    checkVolumeAccess(call, drive.file, vmid);
    if (parseVolid(drive.file).content === 'iso' && !isCdrom(drive)) {
      badParameters({ [slot]: "explicit 'media=cdrom' is required for iso images" });
    }
  }
}

/** Checks the storages, volumes and bridges that a config names. */
export function checkResources(call: Call, vmid: number, config: Record<string, string>) {
  for (const [key, value] of Object.entries(config)) {
    if (isDriveSlot(key)) checkDrive(call, key, value, vmid);
    if (isNicSlot(key)) checkBridgeRights(call, value);
  }
}
