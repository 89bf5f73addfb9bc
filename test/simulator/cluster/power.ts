import { fail } from '../errors.ts';
import type { GuestVm } from '../guest-backend.ts';
import { isOn } from '../schema/property-string.ts';
import { deferred, sleep, TIMED_OUT, within } from '../waiting.ts';
import type { Cluster } from './cluster.ts';
import { applyPending } from './pending.ts';
import type { Task } from './tasks.ts';
import {
  agentEnabled,
  checkUnlocked,
  cpuCount,
  drivesOf,
  hasVolume,
  isCdrom,
  isTemplate,
  nicsOf,
  pciDevicesOf,
} from './vm.ts';
import type { Vm } from './vm.ts';

/** The VM as the guest backend is shown it. */
export function guestView(cluster: Cluster, vm: Vm): GuestVm {
  const { key, vmid, node, config, clonedFrom } = vm;
  const drives = drivesOf(config).map(([slot, drive]) => {
    const { file: volid, media: _media, size: _size, ...options } = drive;
    const volume = hasVolume(drive) ? cluster.storages.find(node, volid) : undefined;
    return { slot, volid, cdrom: isCdrom(drive), size: volume?.size ?? 0, options, bytes: volume?.bytes };
  });
  const nics = nicsOf(config).map(([slot, { model, macaddr, bridge, ...options }]) => {
    return { slot, model, mac: macaddr.toUpperCase(), bridge, options };
  });
  return {
    key,
    vmid,
    node,
    config: { ...config },
    agentEnabled: agentEnabled(config),
    drives,
    nics,
    clonedFrom,
  };
}

function checkHardware(cluster: Cluster, { node: name, config }: Vm, task: Task) {
  const node = cluster.nodes.get(name)!;
  for (const [slot, drive] of drivesOf(config)) {
    if (hasVolume(drive)) cluster.storages.existing(name, drive.file);
    if (isOn(drive.iothread) && slot.startsWith('scsi') && config.scsihw !== 'virtio-scsi-single') {
      task.warn('iothread is only valid with virtio disk or virtio-scsi-single controller, ignoring');
    }
  }
  if (cpuCount(config) > node.cpus) fail(`MAX ${node.cpus} vcpus allowed per VM on this node`);
  for (const [, { mapping }] of pciDevicesOf(config)) {
    if (mapping && !cluster.pciMappings.get(mapping)?.includes(name))
      fail(`PCI device mapping not found for '${mapping}'`);
  }
  for (const [, { bridge }] of nicsOf(config)) {
    if (!bridge || node.bridges.includes(bridge) || cluster.sdn.vnets.has(bridge)) continue;
    const missing = `bridge '${bridge}' does not exist`;
    if (cluster.major === 9) fail(missing);
    task.log.push(missing);
    fail('start failed: QEMU exited with code 1');
  }
}

export function markRunning(vm: Vm, poweredOff = new Promise<void>(() => {})) {
  const run: Vm['run'] = {
    startedAt: Date.now(),
    netout: 0,
    poweredOff: poweredOff.then(() => markStopped(vm, run)),
  };
  vm.status = 'running';
  vm.run = run;
}

/** Word that an earlier run has ended may come late, and then changes nothing. */
function markStopped(vm: Vm, run: Vm['run']): void {
  if (vm.run !== run) return;
  vm.status = 'stopped';
  vm.run = undefined;
}

export async function powerOn(cluster: Cluster, vm: Vm) {
  const off = deferred();
  await cluster.backend.start(guestView(cluster, vm), () => off.resolve());
  markRunning(vm, off.promise);
}

export async function powerOff(cluster: Cluster, vm: Vm) {
  if (!vm.run) return;
  await cluster.backend.stop(guestView(cluster, vm));
  markStopped(vm, vm.run);
}

export function startVm(cluster: Cluster, node: string, vmid: string | number, task: Task) {
  return cluster.withVmLock({ node, vmid, task }, async () => {
    const vm = cluster.loadVm(node, vmid);
    if (isTemplate(vm)) fail("you can't start a vm if it's a template");
    if (vm.config.lock === 'suspended') delete vm.config.lock;
    checkUnlocked(vm);
    if (vm.run) fail(`VM ${vmid} already running`);
    applyPending(cluster, vm);
    checkHardware(cluster, vm, task);
    await task.work(cluster.durations.start);
    await powerOn(cluster, vm);
  });
}

/** Without `graceSeconds` the power is cut; with it, the guest is asked first. */
export function stopVm(
  cluster: Cluster,
  {
    node,
    vmid,
    graceSeconds,
    force,
  }: { node: string; vmid: string | number; graceSeconds?: number; force?: boolean },
  task: Task,
) {
  return cluster.withVmLock({ node, vmid, task }, async () => {
    const vm = cluster.locateVm(node, vmid);
    if (!vm.run) return;
    checkUnlocked(vm);
    const { poweredOff } = vm.run;
    await task.work(cluster.durations.stop);
    if (graceSeconds !== undefined && vm.run) {
      await cluster.backend.shutdown(guestView(cluster, vm));
      const grace = graceSeconds * cluster.durations.timeoutSecond;
      if ((await within(grace, poweredOff, task.signal)) === TIMED_OUT) {
        if (!force) fail('VM quit/powerdown failed - got timeout');
        task.log.push('VM still running - terminating now with SIGTERM');
      }
    }
    await powerOff(cluster, vm);
    applyPending(cluster, vm);
  });
}

/** Starts the VM as Proxmox's own daemons do, after a reboot or for HA. */
export function startAsRoot(cluster: Cluster, { node, vmid }: Vm) {
  const origin = { node, type: 'qmstart', id: String(vmid), caller: 'root@pam' };
  cluster.startTask(origin, (task) => startVm(cluster, node, vmid, task));
}

/** Records the wanted state; the HA manager gets to it in its own time. */
export function requestHaState(cluster: Cluster, vm: Vm, state: string, graceSeconds?: number) {
  vm.ha = { ...vm.ha, state };
  cluster.later(cluster.durations.haReaction, () => {
    if (cluster.vms.get(vm.vmid) !== vm || vm.ha?.state !== state) return;
    const { node, vmid } = vm;
    if (state === 'started' && !vm.run) startAsRoot(cluster, vm);
    if (['stopped', 'disabled'].includes(state) && vm.run) {
      const origin = {
        node,
        type: graceSeconds ? 'qmshutdown' : 'qmstop',
        id: String(vmid),
        caller: 'root@pam',
      };
      cluster.startTask(origin, (task) => stopVm(cluster, { node, vmid, graceSeconds, force: true }, task));
    }
  });
}

/** Silence takes the whole agent timeout, however soon the backend knows of it. */
export async function askAgent(cluster: Cluster, vm: Vm, command: string) {
  const limit = cluster.durations.agentTimeout;
  const askedAt = Date.now();
  const giveUp = new AbortController();
  const reply = await within(limit, cluster.backend.agent(guestView(cluster, vm), command, giveUp.signal));
  if (reply && reply !== TIMED_OUT) return reply;
  giveUp.abort();
  await sleep(askedAt + limit - Date.now());
  return undefined;
}
