// Every file in examples/, against the simulator. Needs Go, OpenSSH's client and helm.
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { shellWith, simulatedShell } from '../cli/shell.ts';
import { buildGoClient, clientEnvironment } from '../support/go-client.ts';
import { run, watchForLitter } from '../support/harness.ts';
import { rancherJob } from './rancher-job.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const EXAMPLES = join(ROOT, 'examples');
const TEMPLATE = { template: { name: 'debian-13' } };

const exercised = new Set<string>();
function example(name: string) {
  exercised.add(name);
  return join(EXAMPLES, name);
}
const textOf = (name: string) => readFileSync(example(name), 'utf8');

let goClient = '';
beforeAll(async () => void (goClient = await buildGoClient()));

async function succeed(...args: Parameters<typeof run>) {
  const { code, stdout, stderr } = await run(...args);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

test('the docker-machine script creates, reaches and removes a machine', async () => {
  const { pve, cli } = await simulatedShell();
  const noLitter = watchForLitter(pve);
  const standIn = cli.write(
    'bin/docker-machine',
    `#!/bin/bash
# libmachine's small client wants the name first, and knows neither -d nor -y.
case "$1 $2 $3" in
  'create -d pve') set -- create "\${@: -1}" "\${@:4:$#-4}" ;;
  'rm -y '*) set -- rm "$3" ;;
esac
exec ${goClient} -store ${cli.home}/store "$@"
`,
    0o755,
  );
  const env = clientEnvironment(pve.env);
  const PATH = dirname(standIn) + delimiter + env.PATH;

  expect(await succeed(example('docker-machine/create.sh'), [], { ...env, PATH })).toBe('docker-1\n');
  expect(pve.requestsTo(/P(?:UT|OST) .*\/config/)[0].params).toMatchObject({ cores: '2', memory: '2048' });
  await noLitter();
});

test('the fleet is created with its user-data and its network configuration', async () => {
  const { pve, cli, machineNames } = await simulatedShell({ ...TEMPLATE, nodes: 2 });
  await cli.ok(`create --config ${example('fleet/fleet.yaml')}`);

  expect(machineNames()).toEqual(['db-main', 'web-1', 'web-2']);
  expect(pve.vm('web-1').node).not.toBe(pve.vm('web-2').node);
  expect(pve.guests.get('web-2').seed!.config).toMatchObject(parse(textOf('fleet/web-user-data.yaml')));
  expect(pve.guests.get('db-main').seed!.network).toEqual(parse(textOf('fleet/db-network.yaml')));
  expect(Object.values(pve.vm('db-main').config)).toContainEqual(expect.stringContaining('serial=data'));
});

test('the library program creates, reaches and removes a machine', async () => {
  const { pve, cli } = await simulatedShell();
  const noLitter = watchForLitter(pve);
  mkdirSync(join(cli.home, 'node_modules'));
  symlinkSync(ROOT, join(cli.home, 'node_modules/docker-machine-driver-pve'));
  copyFileSync(example('library/throwaway.mjs'), join(cli.home, 'throwaway.mjs'));

  expect(await succeed(process.execPath, ['throwaway.mjs'], pve.env, cli.home)).toBe('job-1\n');
  expect(readdirSync(cli.home).sort()).toEqual(['node_modules', 'throwaway.mjs']);
  await noLitter();
});

test("the chart passes helm's lint, and renders what rancher-manifest prints", async () => {
  const cli = shellWith();
  const url = 'https://127.0.0.1:8443/docker-machine-driver-pve.tar.gz';
  const checksum = createHash('sha256').update('archive').digest('hex');
  const [chart] = ['Chart.yaml', 'values.yaml', 'templates/node-driver.yaml'].map((file) =>
    dirname(example(`rancher/chart/${file}`)),
  );
  const values = ['--set-string', `url=${url},checksum=${checksum}`];
  const env = { HOME: cli.home };
  await succeed('helm', ['lint', '--strict', chart, ...values], env);

  expect(parse(await succeed('helm', ['template', chart, ...values], env))).toEqual(
    await cli.json(`rancher-manifest --url ${url} --binary ${cli.write('driver', 'archive')}`),
  );
  expect((await run('helm', ['template', chart], env)).stderr).toMatch(/set (?:url|checksum) to/);
});

test("each pool of the Rancher cluster gets a machine from its config and the cluster's credential", async () => {
  const { pve, cli } = await simulatedShell(TEMPLATE);
  const blanks = {
    PROXMOX_URL: pve.url,
    TOKEN_ID: pve.tokens.driver.id,
    TOKEN_SECRET: pve.tokens.driver.secret,
    FINGERPRINT: pve.fingerprint,
  };
  const credential = parse(
    textOf('rancher/cloud-credential.yaml'),
    (_key, value) => blanks[value as string] ?? value,
  );
  const config = parse(textOf('rancher/machine-config.yaml'));
  const cluster = parse(textOf('rancher/cluster.yaml'));
  const { args, env } = await rancherJob(credential, { ...config, sshPort: String(pve.sshPort) });
  const script = cli.write('install.sh', '#!/bin/sh\necho joining\n');

  expect(cluster.spec.cloudCredentialSecretName).toBe(
    `${credential.metadata.namespace}:${credential.metadata.name}`,
  );
  expect(cluster.metadata.namespace).toBe(config.metadata.namespace);
  for (const { name, machineConfigRef } of cluster.spec.rkeConfig.machinePools) {
    expect(machineConfigRef).toEqual({ kind: config.kind, name: config.metadata.name });
    await succeed(
      goClient,
      ['-store', cli.home, '-install-script', script, 'create', name, ...args],
      clientEnvironment(env),
    );

    expect(pve.vm(name).config).toMatchObject({ cores: '4', memory: '8192', onboot: '1' });
    expect(pve.guests.get(name).seed!.config).toMatchObject({
      ...parse(config.cloudConfig),
      runcmd: [expect.any(String)],
    });
  }
  expect(pve.vms()).toHaveLength(3);
});

test('no file in examples/ was left out above', () => {
  const files = readdirSync(EXAMPLES, { recursive: true, encoding: 'utf8' }).filter((name) =>
    statSync(join(EXAMPLES, name)).isFile(),
  );

  expect(files.sort()).toEqual([...exercised].sort());
});
