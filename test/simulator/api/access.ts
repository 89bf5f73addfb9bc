import { ApiError, fail } from '../errors.ts';
import type { Authentication } from '../http/authentication.ts';
import { flag, oneOf, poolId, required, text, upTo } from '../schema/types.ts';
import type { Call, Route } from './route.ts';

const memberType = oneOf('qemu lxc storage');

function permissions({ cluster, params, rights }: Call) {
  const held = (path: string) => cluster.access.privileges(rights.caller, path);
  if (params.path) return { [params.path]: held(params.path) };
  const members = [...cluster.vms.values()].filter((vm) => vm.pool).map((vm) => `/vms/${vm.vmid}`);
  const entries = [...new Set([...cluster.access.listedPaths(), ...members])].map((path) => [
    path,
    held(path),
  ]);
  return Object.fromEntries(entries.filter(([, privileges]) => Object.keys(privileges).length > 0));
}

function describePool({ cluster, params: { poolid, type } }: Call) {
  if (!cluster.pools.has(poolid)) fail(`pool '${poolid}' does not exist`);
  const members = [...cluster.vms.values()].filter(
    (vm) => vm.pool === poolid && vm.type === (type ?? vm.type),
  );
  return {
    poolid,
    members: members.map((vm) => cluster.statistics.row(vm, cluster.nodes.get(vm.node)!.online)),
  };
}

export const accessRoutes = (authentication: Authentication): Route[] => [
  {
    endpoint: 'GET /access/permissions',
    parameters: { path: text },
    unprivileged: true,
    handle: permissions,
  },
  {
    endpoint: 'POST /access/ticket',
    parameters: {
      username: required(upTo(64)),
      password: required(text),
      realm: upTo(32),
      'new-format': flag,
    },
    permission: 'world',
    handle({ params: { username, password, realm } }) {
      const login = authentication.login(
        realm && !username.includes('@') ? `${username}@${realm}` : username,
        password,
      );
      if (!login) throw new ApiError(401, 'authentication failure');
      return { ...login, cap: { access: {}, dc: {}, mapping: {}, nodes: {}, sdn: {}, storage: {}, vms: {} } };
    },
  },
  {
    endpoint: 'GET /pools',
    parameters: { poolid: poolId, type: { ...memberType, requires: 'poolid' } },
    unprivileged: true,
    handle(call) {
      // Proxmox checks no privilege when the pool is named in the query.
      if (call.params.poolid) return [describePool(call)];
      const visible = [...call.cluster.pools].filter((pool) =>
        call.rights.hasAny(`/pool/${pool}`, 'Pool.Audit'),
      );
      return visible.map((poolid) => ({ poolid }));
    },
  },
  {
    endpoint: 'GET /pools/{poolid}',
    parameters: { type: memberType },
    permission: { path: '/pool/{poolid}', all: ['Pool.Audit'] },
    unprivileged: true,
    handle: describePool,
  },
];
