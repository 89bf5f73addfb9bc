import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { afterEach, beforeAll, beforeEach, expect, it } from 'vitest';
import { startSimulator } from '../simulator/index.ts';
import { buildGoClient, clientEnvironment } from '../support/go-client.ts';

let goClient, pve, store;

beforeAll(async () => {
  goClient = await buildGoClient();
});

beforeEach(async () => {
  pve = await startSimulator();
  store = mkdtempSync(join(tmpdir(), 'libmachine-'));
});

afterEach(async () => {
  await pve.close();
  rmSync(store, { recursive: true });
});

const withEnvironment = async (env, ...args) =>
  (await promisify(execFile)(goClient, ['-store', store, ...args], { env: clientEnvironment(env) })).stdout;
const create = (...args) => withEnvironment(pve.env, ...args);
// Every later command has only the saved record to go by.
const client = (...args) => withEnvironment({}, ...args);
const inspect = async (name) => JSON.parse(await client('inspect', name));
const machineNames = () => pve.vms().map((vm) => vm.config.name);

it('creates, inspects, reaches, stops, starts and removes a machine', async () => {
  await create(
    'create',
    'web-1',
    '--pve-memory=3072',
    '--pve-onboot',
    '--pve-vm-config=cpuunits=200',
    '--pve-vm-config=numa=1',
  );
  expect(pve.vm('web-1').config).toMatchObject({ memory: '3072', onboot: '1', cpuunits: '200', numa: '1' });

  const { address } = pve.guests.get('web-1');
  expect(await inspect('web-1')).toMatchObject({
    state: 'Running',
    ip: address,
    url: `tcp://${address}:2376`,
    driver: { MachineName: 'web-1', IPAddress: address, SSHUser: 'service' },
  });
  expect(await client('ssh', 'web-1', 'hostname')).toBe('web-1\n');

  const statesAfter = { stop: 'Stopped', start: 'Running', restart: 'Running', kill: 'Stopped' };
  for (const [command, state] of Object.entries(statesAfter)) {
    await client(command, 'web-1');
    expect((await inspect('web-1')).state, command).toBe(state);
  }

  await client('rm', 'web-1');
  expect(machineNames()).not.toContain('web-1');
  expect(pve.volumes('iso')).toEqual([]);
});

it("delivers Rancher's install script and host name beside the user's cloud-config", async () => {
  const [script, cloudConfig] = [join(store, 'install.sh'), join(store, 'user-data')];
  writeFileSync(script, 'echo joining the cluster\n');
  writeFileSync(cloudConfig, '#cloud-config\npackages: [jq]\n');
  await create(
    '-install-script',
    script,
    '-hostname',
    'short',
    'create',
    'web-1',
    '--pve-cloud-config',
    cloudConfig,
  );

  const { config } = pve.guests.get('web-1').seed;
  const delivered = config.write_files.find(({ path }) => path.endsWith('/install.sh'));
  expect(gunzipSync(Buffer.from(delivered.content, 'base64'))).toEqual(readFileSync(script));
  expect(config.runcmd.at(-1)).toBe(`sh ${delivered.path}`);
  expect(config).toMatchObject({ hostname: 'short', packages: expect.arrayContaining(['jq']) });
});

it("shows the driver's error for a failed create, whose machine can then be removed", async () => {
  const before = machineNames();
  pve.inject({ match: '/status/start', failTask: 'start failed: QEMU exited with code 1' });
  await expect(create('create', 'web-1')).rejects.toThrow('QEMU exited with code 1');
  await client('rm', 'web-1');
  expect(machineNames()).toEqual(before);
});
