import { expect, test } from 'vitest';
import { readConfigFile } from '../../src/cli/config-file.ts';
import { parseEach } from '../../src/options/parse.ts';
import { shellWith, simulatedShell } from './shell.ts';

function read(text: string) {
  const { shared, groups } = readConfigFile(shellWith().write('fleet.yaml', text));
  return {
    shared: parseEach(shared).settings,
    groups: groups.map(({ options, ...group }) => ({ ...group, settings: parseEach(options).settings })),
  };
}

test('flags override a group, which overrides the shared settings, which override the environment', async () => {
  const { pve, cli, machineNames } = await simulatedShell();
  const config = cli.write(
    'fleet.yaml',
    `processor-sockets: 2
processor-cores: 2
memory: 2G
onboot: true
groups:
  web: { count: 2, processor-cores: 3, memory: 3G }
  db:
`,
  );
  const env = {
    PVE_CPU_TYPE: 'host',
    PVE_PROCESSOR_SOCKETS: '1',
    PVE_PROCESSOR_CORES: '1',
    PVE_MEMORY: '1G',
  };
  await cli.ok(`create --config ${config} --memory 4G --no-onboot`, env);

  expect(machineNames()).toEqual(['db', 'web-1', 'web-2']);
  expect(pve.vm('web-2').config).toMatchObject({
    cpu: 'cputype=host',
    sockets: '2',
    cores: '3',
    memory: '4096',
  });
  expect(pve.vm('db').config).toMatchObject({ cores: '2' });
  expect(pve.vm('db').config.onboot).toBeUndefined();

  await cli.ok('create other');
  await cli.ok(`rm -y --config ${config}`);
  expect(machineNames()).toEqual(['other']);
});

test("a word picks a group or one of its machines, and --count overrides the group's", async () => {
  const { cli } = await simulatedShell();
  const config = cli.write('fleet.yaml', 'groups:\n  web: { count: 2, memory: 3G }\n  db: { names: [a, b] }');
  const planOf = async (words: string) =>
    (await cli.json(`create ${words} --config ${config} --dry-run`)).plans;
  const ofWeb = { nodes: [{ changes: { memory: '3072' } }] };

  expect(await planOf('db')).toMatchObject([{ machines: ['a', 'b'] }]);
  expect(await planOf('web-2')).toMatchObject([{ machines: ['web-2'], ...ofWeb }]);
  expect(await planOf('web --count 3')).toMatchObject([{ machines: ['web-1', 'web-2', 'web-3'], ...ofWeb }]);
});

test("a login or a CA in the file replaces the environment's token or pin", async () => {
  const { pve, cli } = await simulatedShell();
  const config = cli.write('fleet.yaml', JSON.stringify({ ...pve.login, 'ca-cert': pve.caCert }));
  const { stdout } = await cli.ok(`doctor --config ${config}`, { PVE_TLS_FINGERPRINT: 'AB'.repeat(32) });

  expect(stdout).toContain(`as ${pve.login.username}\n✔ Certificate: signed by ca-cert`);
});

test('every fault of the file is listed with its line, before any request', async () => {
  const { pve, cli } = await simulatedShell();
  const config = cli.write(
    'fleet.yaml',
    `memroy: 2G
token-secret: two words
groups:
  good:
  web:
    cuont: 2
    disk-size: big
    extra-disk:
      - size=10G
      - storage=fast
  db:
    count: many
    cloud-config: missing.yaml
`,
  );
  const { code, stderr } = await cli(`create good --config ${config}`);

  expect(code).toBe(2);
  expect(stderr.replaceAll(`- ${config}, `, '').trim().split('\n')).toEqual([
    '7 problems:',
    'line 1: unknown key "memroy"; did you mean "memory"?',
    expect.stringMatching(/^line 2: token-secret: (?!.*two words)/),
    'line 6: unknown key "cuont"; did you mean "count"?',
    expect.stringMatching(/^line 7: disk-size: expected a size/),
    expect.stringMatching(/^line 10: extra-disk: expected a size/),
    expect.stringMatching(/^line 12: count: expected a whole number/),
    expect.stringMatching(/^line 13: cloud-config: cannot read that file/),
  ]);
  expect(pve.requests).toEqual([]);
});

test("a fault in a later group's user-data, or between its options, names the group before any request", async () => {
  const { pve, cli } = await simulatedShell();
  cli.write('user-data', '#cloud-config\n\nruncmd: reboot\n');
  const complaintAbout = async (options: string) =>
    (await cli(`create --config ${cli.write('fleet.yaml', `groups:\n  web:\n  db: { ${options} }`)}`)).stderr;

  expect(await complaintAbout('cloud-config: user-data')).toMatch(/^group db: cloud-config, line 3: runcmd/);
  expect(await complaintAbout('memory: 1G, memory-balloon: 2G')).toMatch(/^group db: memory-balloon/);
  expect(pve.requests).toEqual([]);
});

test.for([
  ['memory: 2G\n\tnode: auto', 'line 2: not valid YAML'],
  ['- memory: 2G', 'line 1: expected "key: value"'],
  ['groups:\n  - web', 'line 1: expected "key: value"'],
  ['ssh-user: a\nsshUser: b', 'line 2: ssh-user is given twice'],
  ['count: 2', 'line 1: count belongs in a group'],
  ['groups:\n  web:\n    count:', 'line 3: count: expected a whole number'],
  ['groups:\n  web:\n    count: 2\n    names: [a]', 'line 3: give count or names, not both'],
  ['groups:\n  web: { count: 1 }\n  web-1:', 'line 3: the name web-1 is used twice'],
  ['groups:\n  web_servers: { count: 1 }', 'line 2: the name "web_servers-1" is not a host name'],
  ['cloud-config:\n  packages: [nginx]', "line 1: cloud-config: expected a path, or the file's text after |"],
  ['#'.repeat(2 ** 20 + 1), 'larger than the limit of 1 MiB'],
])('bad file %#: it is refused with the reason', ([text, complaint]) => {
  expect(() => read(text)).toThrow(complaint);
});

const CLEAN = `ssh-user: ann
password: '0123'
onboot: true
tags: a,b
vm-config: [numa=1]
groups:
  web:
    names: [w1, w2]
    extra-disk: ['size=10G,storage=fast']
`;

test.for([
  ['Windows line ends and a BOM', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['bare CRs after a comment', `# Fleet\n${CLEAN}`.replaceAll('\n', '\r')],
  ['document marks and comments', `---\n# Fleet\n\n${CLEAN}...\n`],
  ['other spellings of keys', CLEAN.replace('ssh-user', 'sshUser').replace('extra-disk', 'Extra_Disk')],
  ['a bare password of digits', CLEAN.replace("'0123'", '0123')],
  ['yes for true', CLEAN.replace('true', 'Yes')],
  ['a list for commas', CLEAN.replace('a,b', '[a, b]')],
  ['commas for a list', CLEAN.replace('[w1, w2]', 'w1, w2')],
  [
    'mappings for key=value',
    CLEAN.replace('[numa=1]', '{ numa: 1 }').replace(/\['size.*/, '{ size: 10G, storage: fast }'),
  ],
  ['empty values', `${CLEAN}memory:\nnode: ''\nbridge: null\n`],
  ['a merge key', CLEAN.replace('names: [w1, w2]', '<<: { names: [w1, w2] }')],
])('with %s it means the same', ([, text]) => {
  expect(read(text)).toEqual(read(CLEAN));
});

test('paths are relative to the file', () => {
  const cli = shellWith();
  cli.write('site/data/user-data', '#!/bin/sh\n');
  const { shared } = readConfigFile(cli.write('site/fleet.yaml', 'cloud-config: data/user-data'));

  expect(parseEach(shared).settings.cloudConfig).toBe('#!/bin/sh\n');
});
