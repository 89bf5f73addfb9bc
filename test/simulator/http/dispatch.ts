import type { IncomingHttpHeaders } from 'node:http';
import pLimit from 'p-limit';
import { allRoutes } from '../api/index.ts';
import { checkPermission, parametersOf } from '../api/route.ts';
import type { Call, Route } from '../api/route.ts';
import { Rights } from '../cluster/access.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { ApiError, fail, ServerError } from '../errors.ts';
import type { Fault, LoggedRequest } from '../faults.ts';
import { validate } from '../schema/validate.ts';
import { sleep, TIMED_OUT, within } from '../waiting.ts';
import type { Authentication } from './authentication.ts';

const WORKERS_PER_NODE = 3;

export interface ApiRequest {
  logged: LoggedRequest;
  headers: IncomingHttpHeaders;
  params: Record<string, string>;
  upload?: Buffer;
  fault?: Fault;
}

function compile(route: Route) {
  // A volume ID has slashes of its own.
  const source = route.endpoint.replaceAll(
    /\{(\w+)\}/g,
    (_, name) => `(?<${name}>${name === 'volume' ? '.+' : '[^/]+'})`,
  );
  return { route, pattern: new RegExp(`^${source}$`), parameters: parametersOf(route) };
}

/** Takes a request through authentication, routing, validation, permissions and a worker, to its handler. */
export function createDispatcher(cluster: Cluster, authentication: Authentication) {
  const routes = allRoutes(cluster.major, authentication).map(compile);
  const workers = new Map([...cluster.nodes.keys()].map((node) => [node, pLimit(WORKERS_PER_NODE)]));

  function nodeFor(route: Route, named: string | undefined, via: string) {
    if (route.local || named === undefined || named === 'localhost') return via;
    const node = cluster.nodes.get(named);
    if (!node)
      fail(
        `hostname lookup '${named}' failed - failed to get address info for: ${named}: Name or service not known`,
      );
    if (!node.online) throw new ServerError(595, 'No route to host', '');
    return named;
  }

  async function inWorker(route: Route, call: Call) {
    const work = workers.get(call.node)!(async () => {
      await sleep(cluster.durations.request);
      return route.handle(call);
    });
    const result = await within(cluster.durations.proxyTimeout, work);
    if (result === TIMED_OUT) throw new ServerError(596, 'Connection timed out', '');
    return result;
  }

  async function dispatch({ logged, headers, params: given, upload, fault }: ApiRequest) {
    const found = routes.find(({ pattern }) => pattern.test(logged.line));
    const caller = found?.route.permission === 'world' ? '' : authentication.identify(logged.method, headers);
    logged.caller = caller || undefined;
    if (!found) throw new ApiError(501, `Method '${logged.line}' not implemented`);
    const { route, pattern, parameters } = found;
    logged.proxied = !route.unprivileged;
    const params = { ...given, ...pattern.exec(logged.line)!.groups };
    const call: Call = {
      cluster,
      params,
      upload,
      rights: new Rights(cluster.access, caller),
      node: logged.via,
      extras: {},
      startTask(type, id, body) {
        const task = cluster.startTask({ node: call.node, type, id, caller, fault }, body);
        logged.upid = task.upid;
        return task;
      },
    };
    if (typeof route.permission === 'object') checkPermission(route.permission, call);
    call.node = nodeFor(route, params.node, logged.via);
    validate(parameters, params);
    cluster.statistics.sampleIfDue(cluster.vms.values(), cluster.durations.listingLag);
    const data = await (route.unprivileged ? route.handle(call) : inWorker(route, call));
    return { ...call.extras, data: data ?? null };
  }

  return async (request: ApiRequest) => {
    try {
      return await dispatch(request);
    } catch (error) {
      const { status, message } = error as ApiError;
      const refusedUpload = status === 403 && request.upload;
      if (status === 401 || refusedUpload) await sleep(cluster.durations.authPenalty);
      throw refusedUpload ? new ServerError(403, message, '') : error;
    }
  };
}
