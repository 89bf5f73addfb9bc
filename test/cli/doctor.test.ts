import { expect, test } from 'vitest';
import { writesTo } from '../support/harness.ts';
import { QCOW2 } from '../template/image-bytes.ts';
import { shellWith, simulatedShell } from './shell.ts';

const NO_TOKEN = { PVE_TOKEN_ID: undefined, PVE_TOKEN_SECRET: undefined };

test.for([8, 9] as const)('on a sound Proxmox %i it passes every check, and only reads', async (version) => {
  const { pve, cli } = await simulatedShell({ version });
  const { stdout } = await cli.ok('doctor');

  expect(stdout).toContain(`✔ Connection: Proxmox VE ${version}.`);
  for (const topic of [
    'Certificate',
    'Privileges',
    'Template for pve1',
    'Storage on pve1',
    'Address from agent',
  ])
    expect(stdout).toContain(`✔ ${topic}: `);
  expect(stdout).toMatch(/• Address from dhcp.*: will not work: /);
  expect(writesTo(pve)).toEqual([]);
});

test('an untrusted certificate comes with the fingerprint that mends it', async () => {
  const { pve, cli } = await simulatedShell();
  const { code, stdout } = await cli('doctor', { PVE_CA_CERT: undefined });

  expect(code).toBe(3);
  expect(stdout).toMatch(new RegExp(`^✖ Certificate: .*--tls-fingerprint ${pve.fingerprint}`));
  await cli.ok(`doctor --tls-fingerprint ${pve.fingerprint}`);
});

test('a wrong secret is a failed login, and is not repeated', async () => {
  const { cli } = await simulatedShell();
  const { code, stdout } = await cli('doctor --json', { PVE_TOKEN_SECRET: 'not-the-secret' });

  expect(code).toBe(3);
  expect(JSON.parse(stdout)).toMatchObject({ ok: false, checks: [{ topic: 'Login', outcome: 'problem' }] });
  expect(stdout).not.toContain('not-the-secret');
});

test('every missing privilege comes with the command that grants it', async () => {
  const { pve, cli } = await simulatedShell();
  pve.revoke('/pool/rancher', ['VM.PowerMgmt']);
  pve.revoke('/sdn/zones/localnetwork/vmbr0');
  const { code, stdout } = await cli('doctor');

  expect(code).toBe(3);
  expect(stdout).toMatch(/lacks VM.PowerMgmt on \/pool\/rancher.*\n +pveum role add/);
  expect(stdout).toMatch(/lacks SDN.Use on \/sdn\/zones\/localnetwork\/vmbr0.*\n +pveum role add/);
  expect(stdout).not.toContain('✔ Privileges');
});

test('a token that sees no template is told of both its rights and the pool', async () => {
  const { cli } = await simulatedShell({ template: { pool: undefined } });

  for (const line of [
    'doctor',
    'doctor --template debian-template',
    'create web --template debian-template',
  ]) {
    const { stdout, stderr } = await cli(line, { PVE_TEMPLATE: undefined });
    expect(stdout + stderr).toMatch(/sees no template.*lacks VM.Audit.*not a member of the token's pool/);
  }
});

test("each of a config file's groups is checked, and what they share is said once", async () => {
  const { cli } = await simulatedShell();
  const config = cli.write('fleet.yaml', 'groups:\n  web:\n  db: { storage: fast }');
  const { code, stdout } = await cli(`doctor --config ${config}`);

  expect(code).not.toBe(0);
  expect(stdout.match(/Connection: /g)).toHaveLength(1);
  expect(stdout).toContain('✔ Privileges (web): ');
  expect(stdout).toContain('✖ Problem (db): storage fast does not exist');
});

test('with nothing set, standard output is the set-up script alone, with its reasons', async () => {
  const { code, stdout } = await shellWith()('doctor');

  expect(code).toBe(2);
  expect(stdout).toContain('# Seeds get a storage of their own. Deleting one takes Datastore.Allocate');
  expect(stdout.split('\n').filter((line) => !/^(?:$|#|\s*pve\w+ |\w+=|if )/.test(line))).toEqual([]);
});

test.for([
  [8, 'VM.Monitor'],
  [9, 'VM.GuestAgent.Audit'],
] as const)(
  "on %i, the script's grants are enough for a template and a machine",
  async ([version, agent]) => {
    const storages = [
      { id: 'thin', type: 'lvmthin' },
      { id: 'machine-seeds', content: ['iso', 'import'] },
    ];
    const { pve, cli, machineNames } = await simulatedShell({ version, storages, template: false });
    const { stdout: script, stderr } = await cli('doctor --storage thin', NO_TOKEN);
    expect(stderr).toContain('✔ Connection');
    expect(script).toContain(`agent=${agent}`);

    const grants = [...script.matchAll(/--privs "(.*)"\npveum acl modify (\S+)/g)].map(
      ([, privileges, path]) => [path, privileges.replace('$agent', agent).split(',')],
    );
    const { id, secret } = pve.addToken('docker-machine@pve!driver', Object.fromEntries(grants));
    const env = {
      PVE_TOKEN_ID: id,
      PVE_TOKEN_SECRET: secret,
      PVE_RESOURCE_POOL: undefined,
      PVE_TEMPLATE: undefined,
    };
    await cli.ok('doctor', env);
    await cli.ok(`template create ${cli.write('cloud.qcow2', QCOW2)}`, env);
    await cli.ok('create web --template cloud --memory 1G --processor-cores 1 --disk-size 20G', env);
    expect(machineNames()).toEqual(['web']);
    await cli.ok('rm -y web', env);
  },
);
