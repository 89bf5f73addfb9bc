import { realiseDrive } from '../cluster/disks.ts';
import { applyPending } from '../cluster/pending.ts';
import { guestView } from '../cluster/power.ts';
import {
  bootOrder,
  checkUnlocked,
  checkUnprotected,
  configWithPending,
  digestOf,
  drivesOf,
  isCdrom,
  isCloudInitDrive,
} from '../cluster/vm.ts';
import type { Config, Vm } from '../cluster/vm.ts';
import { badParameters, fail } from '../errors.ts';
import { isDriveSlot } from '../schema/drives.ts';
import { parseDrive } from '../schema/property-string.ts';
import { configId, flag, integer, listOf, splitList, storageId, upTo } from '../schema/types.ts';
import { VM_CONFIG } from '../schema/vm-config.ts';
import { checkKeyRights, checkResources } from './config-rights.ts';
import { checkBalloon, requestedConfig, typedConfig } from './config-values.ts';
import { onVm, refuseRootOptions, upidUnlessDone } from './route.ts';
import type { Call, Route } from './route.ts';

const CONFIG_PRIVILEGES = ['Disk', 'CDROM', 'CPU', 'Memory', 'Network', 'HWType', 'Options', 'Cloudinit'];

interface Change {
  set: Config;
  remove: string[];
  revert: string[];
}

export function checkDigest(vm: Vm, digest?: string) {
  if (digest && digest !== digestOf(vm)) fail('checksum mismatch (file change by other user?)');
}

function readChange(call: Call): Change {
  const { cluster, params } = call;
  refuseRootOptions(call);
  const change = {
    set: requestedConfig(call),
    remove: splitList(params.delete),
    revert: splitList(params.revert),
  };
  if (Object.keys(change.set).length + change.remove.length + change.revert.length === 0)
    fail('no options specified');
  for (const key of change.remove) {
    if (key in change.set)
      badParameters({ delete: `you can't use '-${key}' and -delete ${key}' at the same time` });
    if (!(key in VM_CONFIG[cluster.major])) badParameters({ delete: `unknown option '${key}'` });
    checkKeyRights(call, `/vms/${params.vmid}`, key);
  }
  for (const [key, value] of Object.entries(change.set))
    checkKeyRights(call, `/vms/${params.vmid}`, key, value);
  checkResources(call, Number(params.vmid), change.set);
  return change;
}

function stageBootOrder(vm: Vm, edit: (order: string[]) => string[]) {
  const order = bootOrder(configWithPending(vm));
  if (order) vm.pending.boot = `order=${edit(order).join(';')}`;
}

function stageRemoval(call: Call, vm: Vm, key: string) {
  const value = configWithPending(vm)[key];
  if (value === undefined) return;
  if (isDriveSlot(key)) checkUnprotected(vm, `can't remove drive '${key}'`);
  if (key.startsWith('unused')) checkUnprotected(vm, `can't remove unused disk '${value}'`);
  checkKeyRights(call, `/vms/${vm.vmid}`, key, value);
  vm.pending[key] = null;
  stageBootOrder(vm, (order) => order.filter((slot) => slot !== key));
}

async function stageDrive(call: Call, vm: Vm, slot: string, { set }: Change) {
  if (vm.config[slot]) checkKeyRights(call, `/vms/${vm.vmid}`, slot, vm.config[slot]);
  vm.pending[slot] = await realiseDrive(call.cluster, vm, slot, set[slot]);
  const drive = parseDrive(vm.pending[slot]);
  if (isCdrom(drive) && !isCloudInitDrive(drive) && !set.boot) {
    stageBootOrder(vm, (order) => [...new Set([...order, slot])]);
  }
}

/** Keys are staged one by one, so a failure leaves the earlier ones pending. */
async function applyChange(call: Call, vm: Vm, change: Change) {
  const { cluster } = call;
  const media = drivesOf(vm.config).filter(([, drive]) => isCdrom(drive) && drive.file !== 'none');
  for (const key of change.revert) delete vm.pending[key];
  for (const key of change.remove) stageRemoval(call, vm, key);
  for (const [key, value] of Object.entries(change.set)) {
    if (isDriveSlot(key)) await stageDrive(call, vm, key, change);
    else vm.pending[key] = key === 'description' && !value ? null : value;
  }
  const unknown = change.set.boot && bootOrder(change.set)?.find((slot) => !configWithPending(vm)[slot]);
  if (unknown) fail(`invalid bootorder: device '${unknown}' does not exist'`);
  applyPending(cluster, vm);
  const ejected = media.filter(([slot, { file }]) => parseDrive(vm.config[slot] ?? 'none').file !== file);
  if (vm.run) for (const [slot] of ejected) await cluster.backend.eject(guestView(cluster, vm), slot);
}

function loadForChange({ cluster, node, params }: Call, change: Change) {
  const vm = cluster.loadVm(node, params.vmid);
  checkDigest(vm, params.digest);
  if (params.skiplock !== '1') checkUnlocked(vm);
  if (change.set.memory || change.set.balloon) checkBalloon({ ...configWithPending(vm), ...change.set });
  return vm;
}

function updateNow(call: Call) {
  const change = readChange(call);
  const lock = { node: call.node, vmid: call.params.vmid };
  return call.cluster.withVmLock(lock, () => applyChange(call, loadForChange(call, change), change));
}

async function updateInTask(call: Call) {
  const { cluster, node, params } = call;
  const change = readChange(call);
  const lock = { node, vmid: params.vmid };
  await cluster.withVmLock(lock, () => loadForChange(call, change));
  const started = call.startTask('qmconfig', params.vmid, (task) =>
    cluster.withVmLock({ ...lock, task }, async () => {
      const options = Object.keys(change.set)
        .toSorted()
        .map((key) => `-${key} ${params[key]}`);
      task.log.push(`update VM ${params.vmid}: ${options.join(' ')}`);
      await task.work(cluster.durations.smallTask);
      await applyChange(call, cluster.loadVm(node, params.vmid), change);
    }),
  );
  return upidUnlessDone(started, params.background_delay);
}

function read({ cluster, node, params }: Call) {
  const vm = cluster.loadVm(node, params.vmid);
  return {
    ...typedConfig(cluster.major, params.current === '1' ? vm.config : configWithPending(vm)),
    digest: digestOf(vm),
  };
}

export function configRoutes(major: 8 | 9): Route[] {
  const path = '/nodes/{node}/qemu/{vmid}/config';
  const permission = { path: '/vms/{vmid}', any: CONFIG_PRIVILEGES.map((name) => `VM.Config.${name}`) };
  const parameters = {
    ...VM_CONFIG[major],
    delete: listOf(configId),
    revert: listOf(configId),
    digest: upTo(40),
    skiplock: flag,
  };
  const taskParameters = {
    ...parameters,
    background_delay: integer(1, 30),
    'import-working-storage': storageId,
  };
  return [
    {
      endpoint: `GET ${path}`,
      parameters: { current: flag },
      permission: onVm('VM.Audit'),
      unprivileged: true,
      handle: read,
    },
    { endpoint: `PUT ${path}`, parameters, permission, handle: updateNow },
    { endpoint: `POST ${path}`, parameters: taskParameters, permission, handle: updateInTask },
  ];
}
