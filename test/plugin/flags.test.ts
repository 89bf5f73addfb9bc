import { expect, test } from 'vitest';
import { parseEach } from '../../src/options/parse.ts';
import { OPTIONS } from '../../src/options/table.ts';
import { declareFlags, optionsFromFlags, optionsOfInvocation } from '../../src/plugin/flags.ts';
import { createInPlugin, openPlugin } from '../support/harness-plugin.ts';
import { simulate } from '../support/harness.ts';
import { resolveFlags } from '../support/plugin-flags.ts';

// Rancher's own mappings between a flag, its field and a credential's variable.
const fieldOf = (flag: string) =>
  flag.replace('pve-', '').replace(/-(.)/g, (_, letter) => letter.toUpperCase());
const flagOf = (field: string) => `pve-${field.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
const variableOf = (field: string) => `PVE_${field.replace(/[A-Z]/g, '_$&').toUpperCase()}`;

const ZERO = { string: '', bool: false, list: [] };

/** The options, as the plugin understands what a client makes of these flags and this environment. */
function throughClient(given: object, env = {}) {
  const declared = declareFlags().map((flag) => ({ ...flag, default: ZERO[flag.kind] }));
  return optionsFromFlags(resolveFlags(declared, given, env), env);
}

test('every option is a flag with help and without a default, which Rancher would hash', async () => {
  const flags = await (await openPlugin({})).flags();
  expect(flags).toEqual(
    OPTIONS.map(({ name, kind = 'string' }) =>
      expect.objectContaining({
        name: `pve-${name}`,
        default: ZERO[kind],
        usage: expect.stringMatching(/^[A-Z].{10,}/),
      }),
    ),
  );
});

test("every option survives Rancher's trip from flag to field and back", () => {
  for (const { name, envVar, kind } of declareFlags()) {
    const field = fieldOf(name);
    const value = { string: 'a, b', bool: true, list: ['a,b', 'c'] }[kind];
    const option = OPTIONS.find((candidate) => candidate.field === field);
    expect([flagOf(field), variableOf(field)]).toEqual([name, envVar]);
    expect(throughClient({ [flagOf(field)]: value })[option.name]).toEqual(value);
  }
});

test("cloud-config is the only flag that Rancher would take for its install script's", () => {
  const names = declareFlags().map(({ name }) => name);
  expect(names.filter((name) => /user-?data|custom-data|cloud-config|-os$/.test(name))).toEqual([
    'pve-cloud-config',
  ]);
});

test('flags that are empty mean the same as no options at all', () => {
  expect(parseEach(throughClient({}))).toEqual(parseEach({}));
});

test('a list is read from the environment, which clients drop or cut at its commas', () => {
  const env = { PVE_EXTRA_DISK: 'size=1G,storage=fast;size=2G' };
  expect(throughClient({}, env)['extra-disk']).toEqual(['size=1G,storage=fast', 'size=2G']);
  expect(throughClient({ 'pve-extra-disk': 'size=3G,serial=a' }, env)['extra-disk']).toEqual([
    'size=3G,serial=a',
  ]);
});

test("the client's arguments outrank the environment, in both spellings", () => {
  const args = [
    'rm',
    '-y',
    '--update-config',
    '--pve-token-id',
    'a@pve!b',
    '--pve-token-secret=typed',
    'web-1',
  ];
  expect(optionsOfInvocation(args, { PVE_TOKEN_SECRET: 'other', PVE_URL: '127.0.0.1' })).toEqual({
    url: '127.0.0.1',
    'token-id': 'a@pve!b',
    'token-secret': 'typed',
  });
});

test('values work as Rancher sends them: credentials inline in the environment, numbers as text, empty strings', async () => {
  const pve = await simulate();
  const empty = { PVE_USERNAME: '', PVE_PASSWORD: '', PVE_TLS_FINGERPRINT: '', PVE_INSECURE_TLS: 'false' };
  await createInPlugin(
    { ...pve.env, ...empty, PVE_VM_CONFIG: 'ostype=l24' },
    { 'pve-processor-cores': '2', 'pve-processor-sockets': '0', 'pve-memory': '', 'pve-extra-network': [''] },
  );
  expect(pve.vm('web-1').config).toMatchObject({ cores: '2', memory: '1024', ostype: 'l24' });
});
