import { owns } from '../cluster/access.ts';
import type { Task } from '../cluster/tasks.ts';
import { badParameters } from '../errors.ts';
import { each, flag, integer, oneOf, text, vmid } from '../schema/types.ts';
import type { Call, Route } from './route.ts';

const UPID = /^UPID:([^:]+):[\dA-F]{8}:[\dA-F]{8,9}:[\dA-F]{8}:[^:\s]+:[^:\s]*:([^:\s]+):$/i;
const paging = each('start limit', integer(0));

function findTask({ cluster, node, params, rights }: Call, privilege: string) {
  const [, taskNode, starter] =
    UPID.exec(params.upid) ?? badParameters({ upid: 'unable to parse worker upid' });
  if (!owns(rights.caller, starter)) rights.require(`/nodes/${node}`, privilege);
  const task = taskNode === node ? cluster.tasks.get(params.upid) : undefined;
  return task ?? badParameters({ upid: 'no such task' });
}

function describe({ upid, pid, pstart, starttime, origin: { node, type, id, caller } }: Task) {
  const [user, tokenid] = caller.split('!');
  return { upid, node, pid, pstart, starttime, type, id, user, tokenid };
}

function page<T>({ params, extras }: Call, rows: T[]) {
  const start = Number(params.start ?? 0);
  extras.total = rows.length;
  return rows.slice(start, start + (Number(params.limit ?? 50) || Infinity));
}

/** A running task is listed under its whole token ID, so not even the token's user is shown it. */
function listRow(task: Task) {
  if (task.exitstatus !== undefined)
    return { ...describe(task), status: task.exitstatus, endtime: task.endtime };
  return { ...describe(task), user: task.origin.caller, tokenid: undefined, status: 'RUNNING', saved: '0' };
}

function list(call: Call) {
  const { cluster, node, params, rights } = call;
  const { source = 'archive', typefilter, userfilter = '', since = 0, until = Infinity } = params;
  const auditor = rights.hasAny(`/nodes/${node}`, 'Sys.Audit');
  const listed = [...cluster.tasks.values()].filter(({ origin, exitstatus, starttime, failed }) => {
    const running = exitstatus === undefined;
    return (
      origin.node === node &&
      (source === 'all' || running === (source === 'active')) &&
      (auditor || (running ? rights.caller === origin.caller : owns(rights.caller, origin.caller))) &&
      origin.type === (typefilter ?? origin.type) &&
      origin.id === (params.vmid ?? origin.id) &&
      origin.caller.toLowerCase().includes(userfilter.toLowerCase()) &&
      starttime >= Number(since) &&
      starttime <= Number(until) &&
      (params.errors !== '1' || failed)
    );
  });
  return page(call, listed.toReversed()).map(listRow);
}

export const taskRoutes: Route[] = [
  {
    endpoint: 'GET /nodes/{node}/tasks/{upid}/status',
    handle(call) {
      const task = findTask(call, 'Sys.Audit');
      return {
        ...describe(task),
        status: task.exitstatus === undefined ? 'running' : 'stopped',
        exitstatus: task.exitstatus,
      };
    },
  },
  {
    endpoint: 'GET /nodes/{node}/tasks/{upid}/log',
    parameters: paging,
    handle(call) {
      const { log } = findTask(call, 'Sys.Audit');
      return page(
        call,
        (log.length > 0 ? log : ['no content']).map((t, index) => ({ n: index + 1, t })),
      );
    },
  },
  {
    endpoint: 'DELETE /nodes/{node}/tasks/{upid}',
    handle: (call) => findTask(call, 'Sys.Modify').interrupt(),
  },
  {
    endpoint: 'GET /nodes/{node}/tasks',
    parameters: {
      ...paging,
      ...each('typefilter userfilter', text),
      ...each('since until', integer()),
      source: oneOf('archive active all'),
      errors: flag,
      vmid,
    },
    unprivileged: true,
    handle: list,
  },
];
