import { owns } from '../cluster/access.ts';
import { guestView, requestHaState, startAsRoot, startVm, stopVm } from '../cluster/power.ts';
import { checkUnlocked } from '../cluster/vm.ts';
import { badParameters, fail } from '../errors.ts';
import { each, flag, integer } from '../schema/types.ts';
import type { Parameters } from '../schema/types.ts';
import { onVm, refuseRootOptions } from './route.ts';
import type { Call, Route } from './route.ts';

const graceOf = ({ params }: Call) => Number(params.timeout ?? 60);

function haManaged({ cluster, params }: Call) {
  const vm = cluster.vms.get(Number(params.vmid));
  return vm?.ha && vm.ha.state !== 'ignored' ? vm : undefined;
}

/** For a VM under HA, the task only hands the request over. */
function viaHa(call: Call, type: string, state: string, graceSeconds?: number) {
  const vm = haManaged(call);
  return (
    vm && call.startTask(type, call.params.vmid, () => requestHaState(call.cluster, vm, state, graceSeconds))
  );
}

function loadRunning({ cluster, node, params }: Call) {
  const vm = cluster.locateVm(node, params.vmid);
  return vm.run ? vm : fail(`VM ${vm.vmid} not running`);
}

function start(call: Call) {
  const { cluster, node, params } = call;
  return (
    viaHa(call, 'hastart', 'started') ??
    call.startTask('qmstart', params.vmid, (task) => startVm(cluster, node, params.vmid, task))
  );
}

function overruleShutdowns({ cluster, node, params, rights }: Call) {
  const mayStopAny = rights.hasAny(`/nodes/${node}`, 'Sys.Modify');
  for (const task of cluster.runningTasks()) {
    const { type, id, caller } = task.origin;
    if (type === 'qmshutdown' && id === params.vmid && (mayStopAny || owns(rights.caller, caller)))
      task.interrupt();
  }
}

function stop(call: Call) {
  const { cluster, node, params } = call;
  const overrule = params['overrule-shutdown'] === '1';
  if (overrule && haManaged(call)) badParameters({ 'overrule-shutdown': 'Not applicable for HA resources.' });
  return (
    viaHa(call, 'hastop', 'stopped') ??
    call.startTask('qmstop', params.vmid, (task) => {
      if (overrule) overruleShutdowns(call);
      return stopVm(cluster, { node, vmid: params.vmid }, task);
    })
  );
}

function shutdown(call: Call) {
  const { cluster, node, params } = call;
  const force = params.forceStop === '1';
  const paused = cluster.findVm(node, params.vmid)?.status === 'paused';
  if (paused && !force) fail('VM is paused - cannot shutdown');
  const request = { node, vmid: params.vmid, force, graceSeconds: paused ? undefined : graceOf(call) };
  return (
    viaHa(call, 'hastop', 'stopped', graceOf(call)) ??
    call.startTask('qmshutdown', params.vmid, (task) => stopVm(cluster, request, task))
  );
}

/** The task ends with the VM stopped; another, which the caller is not told of, starts it. */
function reboot(call: Call) {
  const { cluster, node, params } = call;
  const vm = loadRunning(call);
  if (vm.status === 'paused') fail('VM is paused - cannot shutdown');
  return call.startTask('qmreboot', params.vmid, async (task) => {
    await stopVm(cluster, { node, vmid: vm.vmid, graceSeconds: graceOf(call) }, task);
    cluster.later(cluster.durations.rebootGap, () => startAsRoot(cluster, vm));
  });
}

const setPaused = (type: string, paused: boolean) => (call: Call) => {
  const { cluster, node, params } = call;
  loadRunning(call);
  return call.startTask(type, params.vmid, (task) =>
    cluster.withVmLock({ node, vmid: params.vmid, task }, async () => {
      await task.work(cluster.durations.smallTask);
      const vm = loadRunning(call);
      checkUnlocked(vm);
      await cluster.backend.setPaused(guestView(cluster, vm), paused);
      vm.status = paused ? 'paused' : 'running';
    }),
  );
};

const action = (name: string, parameters: Parameters, begin: (call: Call) => { upid: string }): Route => ({
  endpoint: `POST /nodes/{node}/qemu/{vmid}/status/${name}`,
  parameters,
  permission: onVm('VM.PowerMgmt'),
  handle(call) {
    refuseRootOptions(call);
    return begin(call).upid;
  },
});

const timeout = integer(0);

export const powerRoutes: Route[] = [
  action('start', { timeout, skiplock: flag }, start),
  action('stop', { timeout, ...each('skiplock keepActive overrule-shutdown', flag) }, stop),
  action('shutdown', { timeout, ...each('skiplock keepActive forceStop', flag) }, shutdown),
  action('reboot', { timeout }, reboot),
  action('suspend', { skiplock: flag }, setPaused('qmpause', true)),
  action('resume', { skiplock: flag }, setPaused('qmresume', false)),
];
