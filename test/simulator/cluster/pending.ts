import { isDriveSlot } from '../schema/drives.ts';
import { parseDrive } from '../schema/property-string.ts';
import type { Cluster } from './cluster.ts';
import { parseVolid } from './storage.ts';
import { isCdrom, isCloudInitDrive, isNicSlot, isOwnDrive, unusedDisksOf } from './vm.ts';
import type { Vm } from './vm.ts';

const LIVE_KEYS =
  /^(name|description|tags|onboot|protection|startup|lock|shares|cpuunits|cpulimit|tablet|hookscript|vmstatestorage|unused\d+|ci[a-z]+|sshkeys|nameserver|searchdomain|ipconfig\d+)$/;

function canChangeLive(vm: Vm, key: string, value: string | null) {
  if (LIVE_KEYS.test(key) || isNicSlot(key)) return true;
  if (!isDriveSlot(key)) return false;
  const changesMedium =
    value && vm.config[key] && isCdrom(parseDrive(value)) && isCdrom(parseDrive(vm.config[key]));
  return changesMedium || /^(scsi|virtio)/.test(key);
}

/** A detached disk of the VM's own becomes `unusedN`; a cloud-init drive or an unused disk is freed. */
function detach(cluster: Cluster, vm: Vm, key: string, replacement: string | null) {
  const drive = parseDrive(vm.config[key]);
  if (!isOwnDrive(drive) || parseVolid(drive.file).owner !== vm.vmid) return;
  if (replacement && parseDrive(replacement).file === drive.file) return;
  if (isCloudInitDrive(drive) || key.startsWith('unused')) {
    const volume = cluster.storages.find(vm.node, drive.file);
    if (volume) cluster.storages.remove(volume);
    return;
  }
  let index = 0;
  while (vm.config[`unused${index}`]) index += 1;
  vm.config[`unused${index}`] = drive.file;
}

/** Moves into the config every pending change that the VM's power state allows. */
export function applyPending(cluster: Cluster, vm: Vm) {
  for (const [key, value] of Object.entries(vm.pending)) {
    if (vm.run && value !== (vm.config[key] ?? null) && !canChangeLive(vm, key, value)) continue;
    if (vm.config[key] && (isDriveSlot(key) || key.startsWith('unused'))) detach(cluster, vm, key, value);
    if (value && isDriveSlot(key)) {
      const reattached = unusedDisksOf(vm.config).find(([, { file }]) => file === parseDrive(value).file);
      if (reattached) delete vm.config[reattached[0]];
    }
    if (value === null) delete vm.config[key];
    else vm.config[key] = value;
    delete vm.pending[key];
  }
  cluster.sdn.register(vm);
}
