import { convertToTemplate, eraseVm, ownVolumes } from '../cluster/disks.ts';
import { parseVolid } from '../cluster/storage.ts';
import type { Task } from '../cluster/tasks.ts';
import { checkUnlocked, checkUnprotected, isCdrom, isTemplate } from '../cluster/vm.ts';
import type { Vm } from '../cluster/vm.ts';
import { fail } from '../errors.ts';
import { DRIVE_SLOTS } from '../schema/drives.ts';
import { parseDrive, parseSize, printDrive, printSize } from '../schema/property-string.ts';
import { each, flag, matching, oneOf, required, upTo } from '../schema/types.ts';
import { checkDigest } from './config.ts';
import { onVm, refuseRootOptions } from './route.ts';
import type { Call, Route } from './route.ts';

/** Starts a task that holds the VM's lock while it loads, checks and changes the VM. */
function changeInTask(
  call: Call,
  type: string,
  load: (call: Call) => Vm,
  change: (vm: Vm, task: Task) => unknown,
) {
  const { cluster, node, params } = call;
  refuseRootOptions(call);
  return call.startTask(type, params.vmid, (task) =>
    cluster.withVmLock({ node, vmid: params.vmid, task }, async () => {
      await task.work(cluster.durations.smallTask);
      const vm = load(call);
      const isHibernated = type === 'qmdestroy' && vm.config.lock === 'suspended';
      if (params.skiplock !== '1' && !isHibernated) checkUnlocked(vm);
      await change(vm, task);
    }),
  ).upid;
}

function loadDestroyable({ cluster, node, params }: Call) {
  const vm = cluster.loadVm(node, params.vmid);
  checkUnprotected(vm, `can't remove VM ${vm.vmid}`);
  if (vm.ha && params.purge !== '1') {
    fail(`unable to remove VM ${vm.vmid} - used in HA resources and purge parameter not set.`);
  }
  if (vm.run) fail(`VM ${vm.vmid} is running - destroy failed`);
  return vm;
}

function destroy(call: Call) {
  const { cluster, node, params } = call;
  loadDestroyable(call);
  return changeInTask(call, 'qmdestroy', loadDestroyable, async (vm, task) => {
    const base = ownVolumes(cluster, vm).find((volume) => cluster.storages.isBaseInUse(volume));
    if (base) fail(`base volume '${base.volid}' is still in use by linked cloned`);
    if (params['destroy-unreferenced-disks'] === '1') {
      for (const volume of cluster.storages.list(node))
        if (volume.owner === vm.vmid) cluster.storages.remove(volume);
    }
    if (params.purge === '1') task.log.push(`purging VM ${vm.vmid} from related configurations..`);
    await eraseVm(cluster, vm);
  });
}

function loadConvertible({ cluster, node, params }: Call) {
  const vm = cluster.loadVm(node, params.vmid);
  checkUnlocked(vm);
  if (isTemplate(vm)) fail("you can't convert a template to a template");
  if (vm.run) fail("you can't convert a VM to template if VM is running");
  return vm;
}

function makeTemplate(call: Call) {
  loadConvertible(call);
  return changeInTask(call, 'qmtemplate', loadConvertible, (vm) => convertToTemplate(call.cluster, vm));
}

function resize(call: Call) {
  const { cluster, node, params, rights } = call;
  const { disk, size } = params;
  return changeInTask(
    call,
    'resize',
    () => cluster.loadVm(node, params.vmid),
    (vm) => {
      checkDigest(vm, params.digest);
      const drive = parseDrive(vm.config[disk] ?? fail(`disk '${disk}' does not exist`));
      const { storage } = parseVolid(drive.file);
      if (isCdrom(drive)) fail("you can't resize a cdrom");
      rights.require(`/storage/${storage}`, 'Datastore.AllocateSpace');
      const volume = cluster.storages.existing(node, drive.file);
      const wanted = parseSize(size) + (size.startsWith('+') ? volume.size : 0);
      if (wanted < volume.size) fail('shrinking disks is not supported');
      volume.size = wanted;
      vm.config[disk] = printDrive({ ...drive, size: printSize(wanted) });
    },
  );
}

export const lifecycleRoutes: Route[] = [
  {
    endpoint: 'DELETE /nodes/{node}/qemu/{vmid}',
    parameters: each('purge destroy-unreferenced-disks skiplock', flag),
    permission: onVm('VM.Allocate'),
    handle: destroy,
  },
  {
    endpoint: 'POST /nodes/{node}/qemu/{vmid}/template',
    permission: onVm('VM.Allocate'),
    handle: makeTemplate,
  },
  {
    endpoint: 'PUT /nodes/{node}/qemu/{vmid}/resize',
    parameters: {
      disk: required(oneOf(DRIVE_SLOTS.join(' '))),
      size: required(matching(/^\+?\d+(\.\d+)?[KMGT]?$/)),
      digest: upTo(40),
      skiplock: flag,
    },
    permission: onVm('VM.Config.Disk'),
    handle: resize,
  },
];
