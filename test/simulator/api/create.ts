import { randomUUID } from 'node:crypto';
import { convertToTemplate, eraseVm, realiseDrive } from '../cluster/disks.ts';
import { startAsRoot } from '../cluster/power.ts';
import { describeFailure } from '../cluster/tasks.ts';
import type { Task } from '../cluster/tasks.ts';
import { drivesOf, isCdrom, isCloudInitDrive, isTemplate, newVm, nicsOf } from '../cluster/vm.ts';
import type { Config, Vm } from '../cluster/vm.ts';
import { fail, forbid } from '../errors.ts';
import { isDriveSlot } from '../schema/drives.ts';
import { flag, poolId, required, storageId, vmid as vmidParameter } from '../schema/types.ts';
import { VM_CONFIG } from '../schema/vm-config.ts';
import { epochSeconds } from '../waiting.ts';
import { checkKeyRights, checkResources } from './config-rights.ts';
import { checkBalloon, requestedConfig } from './config-values.ts';
import type { Call, Route } from './route.ts';

export function checkPoolExists({ cluster, params: { pool } }: Call) {
  if (pool && !cluster.pools.has(pool)) forbid(`pool '${pool}' does not exist`);
}

function checkRights(call: Call, config: Config) {
  const { cluster, params, rights } = call;
  const vmPath = `/vms/${params.vmid}`;
  const path = params.pool && !rights.hasAny(vmPath, 'VM.Allocate') ? `/pool/${params.pool}` : vmPath;
  checkPoolExists(call);
  if (!rights.hasAny(path, 'VM.Allocate')) forbid();
  checkResources(call, Number(params.vmid), config);
  for (const [key, value] of Object.entries(config)) {
    // The tag check came with 9, and takes no account of the pool that the VM is about to join.
    if (key === 'tags' && cluster.major === 9) checkKeyRights(call, vmPath, key, value);
    else if (key !== 'tags' && !isDriveSlot(key)) checkKeyRights(call, path, key, value);
  }
}

function defaultBootOrder(config: Config) {
  const drives = drivesOf(config).filter(
    ([slot, drive]) => /^(ide|scsi|virtio|sata)/.test(slot) && !isCloudInitDrive(drive),
  );
  const first = [
    drives.find(([, drive]) => !isCdrom(drive)),
    drives.find(([, drive]) => isCdrom(drive)),
    nicsOf(config)[0],
  ];
  return first.flatMap((device) => (device ? [device[0]] : [])).join(';');
}

async function build({ cluster, params }: Call, vm: Vm, config: Config, task: Task) {
  const imports = drivesOf(config).some(([, drive]) => drive['import-from']);
  await task.work(imports ? cluster.durations.fullClone : cluster.durations.smallTask);
  for (const [slot] of drivesOf(config))
    vm.config[slot] = await realiseDrive(cluster, vm, slot, config[slot]);
  const { lock: _lock, ...drives } = vm.config;
  const order = defaultBootOrder({ ...config, ...drives });
  vm.config = {
    ...(order && { boot: `order=${order}` }),
    smbios1: `uuid=${randomUUID()}`,
    vmgenid: randomUUID(),
    meta: `creation-qemu=9.2.0,ctime=${epochSeconds()}`,
    ...config,
    ...drives,
  };
  if (isTemplate(vm)) convertToTemplate(cluster, vm);
  vm.pool = params.pool;
  cluster.sdn.register(vm);
  if (params.start === '1') startAsRoot(cluster, vm);
}

/** Unlike a clone, a create claims its ID before it answers. */
function create(call: Call) {
  const { cluster, node, params } = call;
  const vmid = Number(params.vmid);
  const config = requestedConfig(call);
  checkRights(call, config);
  checkBalloon(config);
  const holder = cluster.vms.get(vmid);
  const failure = `unable to create VM ${vmid} -`;
  if (holder)
    fail(`${failure} ${holder.type === 'lxc' ? 'CT' : 'VM'} ${vmid} already exists on node '${holder.node}'`);
  const vm = newVm(vmid, node, { lock: 'create' });
  cluster.vms.set(vmid, vm);
  const started = call.startTask('qmcreate', params.vmid, (task) =>
    cluster
      .withVmLock({ node, vmid, task }, () => build(call, vm, config, task))
      .catch((error) => fail(`${failure} ${describeFailure(error)}`)),
  );
  void started.done.then(() => (started.failed ? eraseVm(cluster, vm) : undefined));
  return started.upid;
}

export const createRoute = (major: 8 | 9): Route => ({
  endpoint: 'POST /nodes/{node}/qemu',
  parameters: {
    ...VM_CONFIG[major],
    vmid: required(vmidParameter),
    pool: poolId,
    start: flag,
    'import-working-storage': storageId,
  },
  handle: create,
});
