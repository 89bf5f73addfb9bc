import { requestHaState } from '../cluster/power.ts';
import { badParameters, fail } from '../errors.ts';
import { configId, each, flag, integer, oneOf, required, text, upTo } from '../schema/types.ts';
import type { Call, Route } from './route.ts';

const manage = { path: '/', all: ['Sys.Console'] };
const type = oneOf('ct vm');

function vmidOf(sid: string) {
  const complaint = 'invalid format - value does not look like a valid ha resource id\n';
  return Number(/^(?:vm:)?(\d+)$/.exec(sid)?.[1] ?? badParameters({ sid: complaint }));
}

function add({ cluster, params: { sid, state = 'started', group, comment } }: Call) {
  const vmid = vmidOf(sid);
  const vm = cluster.vms.get(vmid) ?? fail(`resource 'vm:${vmid}' does not exist in cluster`);
  if (vm.ha) fail(`create resource failed: resource ID 'vm:${vmid}' already defined`);
  vm.ha = { state, group, comment };
  requestHaState(cluster, vm, state === 'enabled' ? 'started' : state);
}

function remove({ cluster, params: { sid } }: Call) {
  const vm = cluster.vms.get(vmidOf(sid));
  if (!vm?.ha) fail(`cannot delete service '${sid}', not HA managed!`);
  vm.ha = undefined;
}

function list({ cluster, params }: Call) {
  const managed = [...cluster.vms.values()].filter((vm) => vm.ha && params.type !== 'ct');
  return managed.map((vm) => ({ sid: `vm:${vm.vmid}`, type: 'vm', ...vm.ha }));
}

export const haRoutes = (major: number): Route[] => [
  {
    endpoint: 'GET /cluster/ha/resources',
    parameters: { type },
    permission: { path: '/', all: ['Sys.Audit'] },
    unprivileged: true,
    handle: list,
  },
  {
    endpoint: 'POST /cluster/ha/resources',
    parameters: {
      sid: required(text),
      type,
      state: oneOf('started stopped enabled disabled ignored'),
      group: configId,
      comment: upTo(4096),
      ...each('max_relocate max_restart', integer(0)),
      ...(major === 9 && { failback: flag }),
    },
    permission: manage,
    handle: add,
  },
  {
    endpoint: 'DELETE /cluster/ha/resources/{sid}',
    parameters: major === 9 ? { purge: flag } : {},
    permission: manage,
    handle: remove,
  },
];
