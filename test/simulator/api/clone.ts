import { copiedDrive, disksToCopy, inheritedConfig } from '../cluster/cloning.ts';
import { allocateDisk, eraseVm } from '../cluster/disks.ts';
import { parseVolid } from '../cluster/storage.ts';
import { describeFailure } from '../cluster/tasks.ts';
import type { Task } from '../cluster/tasks.ts';
import {
  checkUnlocked,
  drivesOf,
  hasVolume,
  isCdrom,
  isTemplate,
  newVm,
  nicsOf,
  pciDevicesOf,
} from '../cluster/vm.ts';
import type { Vm } from '../cluster/vm.ts';
import { badParameters, fail } from '../errors.ts';
import {
  dnsName,
  flag,
  integer,
  nodeName,
  oneOf,
  poolId,
  required,
  storageId,
  text,
  vmid,
} from '../schema/types.ts';
import { checkBridgeRights } from './config-rights.ts';
import { checkPoolExists } from './create.ts';
import { onVm } from './route.ts';
import type { Call, Route } from './route.ts';

const isFull = ({ params }: Call, source: Vm) => (params.full ? params.full === '1' : !isTemplate(source));

function checkTarget({ cluster, node, params: { target = node, storage } }: Call, source: Vm) {
  if (target === node) return;
  if (storage && !cluster.storages.usable(target, storage).shared)
    fail(`can't clone to non-shared storage '${storage}'`);
  for (const [, drive] of drivesOf(source.config).filter(([, attached]) => hasVolume(attached))) {
    const id = parseVolid(drive.file).storage;
    if (!cluster.storages.get(id).shared) fail(`can't clone VM to node '${target}' (VM uses local storage)`);
    if (!storage) cluster.storages.usable(target, id);
  }
}

function checkSourceRights(call: Call, { config }: Vm) {
  const { params, rights } = call;
  for (const [, drive] of drivesOf(config).filter(
    ([, attached]) => hasVolume(attached) && !isCdrom(attached),
  )) {
    rights.require(`/storage/${params.storage ?? parseVolid(drive.file).storage}`, 'Datastore.AllocateSpace');
  }
  for (const [, { mapping }] of pciDevicesOf(config))
    if (mapping) rights.require(`/mapping/pci/${mapping}`, 'Mapping.Use');
  for (const [slot] of nicsOf(config)) checkBridgeRights(call, config[slot]);
}

/** Run before the answer and again in the task. It sees a taken ID only on its own node. */
function checkedSource(call: Call) {
  const { cluster, node, params } = call;
  checkPoolExists(call);
  if (params.target && !cluster.nodes.has(params.target)) fail(`no such cluster node '${params.target}'`);
  if (params.storage && !cluster.storages.usable(node, params.storage).content.includes('images')) {
    badParameters({ storage: `storage '${params.storage}' does not support vm images` });
  }
  const source = cluster.locateVm(node, params.vmid);
  checkUnlocked(source);
  const full = isFull(call, source);
  const fullOnly = ['storage', 'format'].find((name) => params[name]);
  if (!full && fullOnly) fail(`parameter '${fullOnly}' not allowed for linked clones`);
  checkSourceRights(call, source);
  checkTarget(call, source);
  if (cluster.findVm(node, params.newid))
    fail(`unable to create VM ${params.newid}: config file already exists`);
  const unlinkable = drivesOf(source.config).find(
    ([, drive]) => !isCdrom(drive) && !/base-[^/]+$/.test(drive.file),
  );
  if (!full && unlinkable)
    fail(`Linked clone feature is not supported for '${unlinkable[1].file}' (${unlinkable[0]})`);
  return source;
}

async function copyInto(call: Call, source: Vm, clone: Vm, task: Task) {
  const { cluster, node, params } = call;
  const { name, description, storage, format } = params;
  const full = isFull(call, source);
  const half = (full ? cluster.durations.fullClone : cluster.durations.linkedClone) / 2;
  const config = {
    ...inheritedConfig(source),
    ...(name && { name }),
    ...(description && { description: description.trimEnd() }),
  };
  const disks = disksToCopy(cluster, source, { newid: clone.vmid, full, storage, format });
  await task.work(half, 'stub');
  for (const { slot, drive, disk } of disks) {
    task.log.push(`create ${disk.base ? 'linked' : 'full'} clone of drive ${slot} (${drive.file})`);
    Object.assign(config, { [slot]: copiedDrive(drive, await allocateDisk(cluster, node, disk)) });
    clone.config = { ...config, lock: 'clone' };
  }
  await task.work(half, 'copied');
  clone.config = config;
  cluster.sdn.register(clone);
  await task.work(0, 'unlocked');
  clone.node = params.target ?? node;
  clone.pool = params.pool;
}

async function runClone(call: Call, task: Task) {
  const { cluster, node, params } = call;
  const source = checkedSource(call);
  const newid = Number(params.newid);
  if (cluster.vms.has(newid)) {
    fail(`close (rename) atomic file '/etc/pve/nodes/${node}/qemu-server/${newid}.conf' failed: File exists`);
  }
  const clone = newVm(newid, node, { lock: 'clone', description: ' qmclone temporary file' });
  clone.clonedFrom = isTemplate(source) ? source.vmid : source.clonedFrom;
  cluster.vms.set(newid, clone);
  task.log.push(`creating a clone of VM ${source.vmid} with ID ${newid}`);
  try {
    await copyInto(call, source, clone, task);
  } catch (error) {
    await eraseVm(cluster, clone);
    fail(`clone failed: ${describeFailure(error)}`);
  }
}

export const cloneRoute: Route = {
  endpoint: 'POST /nodes/{node}/qemu/{vmid}/clone',
  parameters: {
    newid: required(vmid),
    name: dnsName,
    description: text,
    pool: poolId,
    full: flag,
    storage: storageId,
    format: oneOf('raw qcow2 vmdk'),
    target: nodeName,
    bwlimit: integer(0),
  },
  permission: {
    and: [
      onVm('VM.Clone'),
      {
        or: [
          { path: '/vms/{newid}', all: ['VM.Allocate'] },
          { path: '/pool/{pool}', all: ['VM.Allocate'] },
        ],
      },
    ],
  },
  handle(call) {
    const { cluster, node, params } = call;
    checkedSource(call);
    const lock = { node, vmid: params.newid, wait: cluster.durations.cloneLockWait };
    return call.startTask('qmclone', params.vmid, (task) =>
      cluster.withVmLock({ ...lock, task }, () => runClone(call, task)),
    ).upid;
  },
};
