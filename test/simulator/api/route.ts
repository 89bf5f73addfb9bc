import type { Rights } from '../cluster/access.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Task } from '../cluster/tasks.ts';
import { badParameters, fail, forbid } from '../errors.ts';
import { nodeName, required, storageId, text, vmid } from '../schema/types.ts';
import type { Parameters } from '../schema/types.ts';
import { TIMED_OUT, within } from '../waiting.ts';

/** One authenticated, validated request. */
export interface Call {
  cluster: Cluster;
  /** Path, query and body parameters together. */
  params: Record<string, string>;
  rights: Rights;
  /** The node that runs the handler: the path's if the route is proxied, else the one that was called. */
  node: string;
  upload?: Buffer;
  /** Sent beside `data`, such as `total`. */
  extras: Record<string, unknown>;
  startTask(type: string, id: string, body: (task: Task) => unknown): Task;
}

/** `{name}` in a path stands for that parameter. */
export type Permission =
  | { path: string; all: string[] }
  | { path: string; any: string[] }
  | { and: Permission[] }
  | { or: Permission[] };

export interface Route {
  /** `GET /nodes/{node}/qemu` */
  endpoint: string;
  /** Apart from those in the path. */
  parameters?: Parameters;
  /** Any authenticated caller when unset; the handler may ask for more. */
  permission?: Permission | 'world';
  /** Served by the HTTP proxy itself, so it does not need one of the three workers. */
  unprivileged?: boolean;
  /** Served by the node that was called, whatever node the path names. */
  local?: boolean;
  handle(call: Call): unknown;
}

export const onVm = (...all: string[]): Permission => ({ path: '/vms/{vmid}', all });

const PATH_PARAMETERS: Parameters = { node: nodeName, vmid, storage: storageId };

export function parametersOf(route: Route): Parameters {
  const names = [...route.endpoint.matchAll(/\{(\w+)\}/g)].map(([, name]) => name);
  const inPath = names.map((name) => [name, required(PATH_PARAMETERS[name] ?? text)]);
  return { ...Object.fromEntries(inPath), ...route.parameters };
}

function isAllowed(permission: Permission, call: Call) {
  try {
    checkPermission(permission, call);
    return true;
  } catch {
    return false;
  }
}

/** A failed choice between alternatives names no path or privilege. */
export function checkPermission(permission: Permission, call: Call) {
  if ('and' in permission) return permission.and.forEach((part) => checkPermission(part, call));
  if ('or' in permission) return permission.or.some((part) => isAllowed(part, call)) ? undefined : forbid();
  const path = permission.path.replace(/\{(\w+)\}/, (_, name) => call.params[name] ?? forbid());
  if ('any' in permission) call.rights.requireAny(path, ...permission.any);
  else call.rights.require(path, ...permission.all);
}

/** Not even root's tokens count as root. */
export function refuseRootOptions({ params, rights }: Call) {
  const option = ['skiplock', 'keepActive'].find((name) => params[name] === '1');
  if (option && rights.caller !== 'root@pam') badParameters({ [option]: 'Only root may use this option.' });
}

/** With a delay parameter, a task that succeeds in time is answered with null instead of its UPID. */
export async function upidUnlessDone(task: Task, delaySeconds?: string) {
  if (!delaySeconds || (await within(Number(delaySeconds) * 1000, task.done)) === TIMED_OUT) return task.upid;
  if (task.failed) fail(task.exitstatus!);
  return null;
}
