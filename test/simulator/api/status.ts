import { askAgent, guestView } from '../cluster/power.ts';
import { usageOf } from '../cluster/statistics.ts';
import { agentEnabled, cpuCount, isTemplate, nicsOf } from '../cluster/vm.ts';
import type { Vm } from '../cluster/vm.ts';
import { fail } from '../errors.ts';
import { flag } from '../schema/types.ts';
import { onVm } from './route.ts';
import type { Call, Route } from './route.ts';

const NO_PRESSURE = Object.fromEntries(
  ['cpu', 'io', 'memory'].flatMap((resource) => [
    [`pressure${resource}some`, 0],
    [`pressure${resource}full`, 0],
  ]),
);

function summary(vm: Vm, major: number) {
  const { vmid, config, run } = vm;
  return {
    ...usageOf(vm, major),
    vmid,
    cpus: cpuCount(config),
    tags: config.tags,
    lock: config.lock,
    ...(isTemplate(vm) && { template: 1 }),
    ...(config.serial0 && { serial: 1 }),
    ...(run && { pid: 10_000 + (vmid % 1_000_000), ...(major === 9 && NO_PRESSURE) }),
  };
}

async function current({ cluster, node, params }: Call) {
  const vm = cluster.loadVm(node, params.vmid);
  const { run, config, ha } = vm;
  if (run) run.netout = await cluster.backend.netout(guestView(cluster, vm));
  const taps = nicsOf(config).map(([slot], index) => [
    `tap${vm.vmid}i${slot.slice('net'.length)}`,
    { netin: 0, netout: index === 0 ? run?.netout : 0 },
  ]);
  return {
    ...summary(vm, cluster.major),
    qmpstatus: vm.status,
    ha: ha ? { managed: 1, state: ha.state, group: ha.group } : { managed: 0 },
    ...(config.vga && { clipboard: null }),
    ...(agentEnabled(config) && { agent: 1 }),
    ...(run && { nics: Object.fromEntries(taps) }),
  };
}

function list({ cluster, node, params, rights }: Call) {
  const here = [...cluster.vms.values()].filter((vm) => vm.node === node && vm.type === 'qemu');
  return here
    .filter((vm) => rights.hasAny(`/vms/${vm.vmid}`, 'VM.Audit'))
    .map((vm) => ({ ...summary(vm, cluster.major), ...(params.full === '1' && { qmpstatus: vm.status }) }));
}

/** Holds its worker for as long as the agent is silent. */
async function interfaces({ cluster, node, params }: Call) {
  const vm = cluster.loadVm(node, params.vmid);
  if (vm.config.agent === undefined) fail('No QEMU guest agent configured');
  if (!vm.run) fail(`VM ${vm.vmid} is not running`);
  const answers = agentEnabled(vm.config) && (await askAgent(cluster, vm, 'guest-ping'));
  if (!answers) fail('QEMU guest agent is not running');
  const command = 'guest-network-get-interfaces';
  const reply = await askAgent(cluster, vm, command);
  if (!reply)
    fail(`VM ${vm.vmid} ${cluster.major === 9 ? 'qga' : 'qmp'} command '${command}' failed - got timeout`);
  return { result: 'return' in reply ? reply.return : reply };
}

export const statusRoutes = (major: number): Route[] => [
  { endpoint: 'GET /nodes/{node}/qemu/{vmid}/status/current', permission: onVm('VM.Audit'), handle: current },
  { endpoint: 'GET /nodes/{node}/qemu', parameters: { full: flag }, handle: list },
  {
    endpoint: 'GET /nodes/{node}/qemu/{vmid}/agent/network-get-interfaces',
    permission:
      major === 8
        ? onVm('VM.Monitor')
        : { path: '/vms/{vmid}', any: ['VM.GuestAgent.Audit', 'VM.GuestAgent.Unrestricted'] },
    handle: interfaces,
  },
];
