import { describe, expect, test } from 'vitest';
import { allRoutes } from '../simulator/api/index.ts';
import { parametersOf } from '../simulator/api/route.ts';
import type { Permission, Route } from '../simulator/api/route.ts';
import type { Parameter, Parameters } from '../simulator/schema/types.ts';
import { schemaOf } from './simulator/recordings.ts';

/** Proxmox's parameters for features that the driver does not use. The simulator refuses them as unknown. */
const LEFT_OUT: Record<string, string> = {
  'GET /access/permissions': 'userid',
  'POST /access/ticket': 'otp path privs tfa-challenge',
  'GET /nodes/{node}/storage': 'format',
  'POST /nodes/{node}/storage/{storage}/upload': 'tmpfilename',
  'POST /nodes/{node}/storage/{storage}/download-url': 'compression',
  'GET /nodes/{node}/tasks': 'statusfilter',
  'GET /nodes/{node}/tasks/{upid}/log': 'download',
  'POST /nodes/{node}/qemu': 'archive bwlimit force ha-managed live-restore storage unique',
  'GET /nodes/{node}/qemu/{vmid}/config': 'snapshot',
  'PUT /nodes/{node}/qemu/{vmid}/config': 'force',
  'POST /nodes/{node}/qemu/{vmid}/config': 'force',
  'POST /nodes/{node}/qemu/{vmid}/clone': 'snapname',
  'POST /nodes/{node}/qemu/{vmid}/template': 'disk',
  'POST /nodes/{node}/qemu/{vmid}/status/start':
    'force-cpu machine migratedfrom migration_network migration_type nets-host-mtu stateuri targetstorage with-conntrack-state',
  'POST /nodes/{node}/qemu/{vmid}/status/stop': 'migratedfrom',
  'POST /nodes/{node}/qemu/{vmid}/status/suspend': 'statestorage todisk',
  'POST /nodes/{node}/qemu/{vmid}/status/resume': 'nocheck',
};

const NOT_IN_THE_SCHEMAS = ['GET /cluster/mapping/pci'];

function constraintsOf(parameter: Parameter, ours: boolean): object {
  const { type, enum: words, minimum, maximum, maxLength, requires, format, optional } = parameter as any;
  const bounds = [minimum, maximum, maxLength].map((bound) =>
    bound === undefined ? undefined : Number(bound),
  );
  const keys = ours ? parameter.keys : typeof format === 'object' ? format : undefined;
  return { type, words, bounds, requires, required: ours ? Boolean(parameter.required) : !optional, keys };
}

/** Aliases are resolved when a property string is read, so they are not keys of their own. */
const withoutAliases = (keys: Record<string, any>) => Object.entries(keys).filter(([, key]) => !key.alias);

function expectSame(ours: Parameter, theirs: Parameter, name: string) {
  const { keys: ourKeys, ...ourRules } = constraintsOf(ours, true) as { keys?: Parameters };
  const { keys: theirKeys, ...theirRules } = constraintsOf(theirs, false) as { keys?: Parameters };
  expect.soft(ourRules, name).toEqual(theirRules);
  if (!theirKeys) return;
  for (const [key, rules] of withoutAliases(theirKeys)) {
    expect.soft(ourKeys, name).toHaveProperty([key]);
    if (ourKeys?.[key]) expectSame(ourKeys[key], rules, `${name}.${key}`);
  }
  expect.soft(Object.keys(theirKeys), name).toEqual(expect.arrayContaining(Object.keys(ourKeys ?? {})));
}

function checkOf(permission: Permission): unknown[] {
  if ('and' in permission) return ['and', ...permission.and.map(checkOf)];
  if ('or' in permission) return ['or', ...permission.or.map(checkOf)];
  if ('any' in permission) return ['perm', permission.path, permission.any, 'any', 1];
  const optionalPool = permission.path === '/pool/{pool}' ? ['require_param', 'pool'] : [];
  return ['perm', permission.path, permission.all, ...optionalPool];
}

function permissionsOf({ permission }: Route) {
  if (permission === undefined) return { user: 'all' };
  return permission === 'world' ? { user: 'world' } : { check: checkOf(permission) };
}

describe.each([8, 9] as const)("the simulator's routes against the schema of Proxmox %i", (major) => {
  const schema = schemaOf(major);
  const routes = allRoutes(major, undefined as never);

  test('the schema has every route but the listed ones', () => {
    expect(routes.map(({ endpoint }) => endpoint).filter((endpoint) => !schema[endpoint])).toEqual(
      NOT_IN_THE_SCHEMAS,
    );
  });

  describe.each(
    routes.filter(({ endpoint }) => schema[endpoint]).map((route) => [route.endpoint, route] as const),
  )('%s', (endpoint, route) => {
    const { parameters, permissions, proxyto, protected: privileged } = schema[endpoint];
    const theirs = parameters.properties ?? {};
    const schemaName = (name: string) => (name in theirs ? name : name.replace(/\d+$/, '[n]'));

    test('takes the same parameters', () => {
      const ours = new Map(
        Object.entries(parametersOf(route)).map(([name, rules]) => [schemaName(name), rules]),
      );
      const leftOut = LEFT_OUT[endpoint]?.split(' ') ?? [];
      expect([...ours.keys()].toSorted()).toEqual(
        Object.keys(theirs)
          .filter((name) => !leftOut.includes(name))
          .toSorted(),
      );
      for (const [name, rules] of ours) expectSame(rules, theirs[name], name);
    });

    test('asks for the same privileges, and runs in the same place', () => {
      // Where Proxmox names a user class, that settles it and the check is left to the handler.
      expect(permissionsOf(route)).toEqual(permissions.user ? { user: permissions.user } : permissions);
      expect(!route.unprivileged).toBe(Boolean(privileged));
      expect(endpoint.includes('{node}') && !route.local).toBe(proxyto === 'node');
    });
  });
});
