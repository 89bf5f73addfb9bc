// Our own command line and plugin on large inputs, against a simulator that adds next to no delay.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { startSimulator } from '../simulator/index.ts';
import { launchPlugin, newMachineConfig } from '../support/plugin-client.ts';

async function withSimulator(binary, work) {
  const pve = await startSimulator();
  const directory = mkdtempSync(join(tmpdir(), 'pve-bench-'));
  // The release executable holds both commands; the package has a launcher for each.
  const [program, ...lead] =
    basename(dirname(binary)) === 'bin'
      ? [join(dirname(binary), 'pve-provision')]
      : [binary, 'pve-provision'];
  const cli = async (...args) => {
    const [began, before] = [performance.now(), pve.requests.length];
    await promisify(execFile)(program, [...lead, ...args], {
      env: { PATH: process.env.PATH, ...pve.env, XDG_STATE_HOME: directory },
    });
    return { ms: performance.now() - began, requests: pve.requests.length - before };
  };
  try {
    return await work({ pve, cli, directory });
  } finally {
    await pve.close();
    rmSync(directory, { recursive: true });
  }
}

export function commands(binary) {
  const lines = [
    'doctor',
    'create one --dry-run',
    'create one',
    'ls',
    'status one',
    'ip one',
    'ssh one true',
    'inventory',
  ];
  lines.push('restart one', 'stop one', 'start one', 'kill one', 'prune', 'rm --yes one');
  return withSimulator(binary, async ({ cli }) => {
    const measures = {};
    for (const line of lines) measures[`\`${line}\`, ms`] = (await cli(...line.split(' '))).ms;
    return measures;
  });
}

export function fleet(binary, size) {
  return withSimulator(binary, async ({ cli }) => {
    const [create, ls, rm] = [
      await cli('create', 'web', '--count', String(size)),
      await cli('ls'),
      await cli('rm', '--yes', 'web'),
    ];
    return {
      [`Fleet of ${size}: \`create\`, ms a machine`]: create.ms / size,
      [`Fleet of ${size}: \`create\`, requests a machine`]: create.requests / size,
      [`Fleet of ${size}: \`ls\`, ms a machine`]: ls.ms / size,
      [`Fleet of ${size}: \`rm\`, ms a machine`]: rm.ms / size,
    };
  });
}

export function amongOthers(binary, others) {
  return withSimulator(binary, async ({ pve, cli }) => {
    // Half of them are hidden from the token, and all lie in the way of its VMID range.
    for (let index = 0; index < others; index++)
      pve.addVm({ vmid: 100 + index, name: `other-${index}`, pool: index % 2 ? pve.pool : undefined });
    const [plain, ranged] = [
      await cli('create', 'plain'),
      await cli('create', 'ranged', '--vmid-range', '100-4999'),
    ];
    return {
      [`Among ${others} VMs: \`create\`, ms`]: plain.ms,
      [`Among ${others} VMs: requests`]: plain.requests,
      [`Among ${others} VMs: requests with \`vmid-range\``]: ranged.requests,
    };
  });
}

/** As docker-machine's `ls` does it: it starts the plugins one by one, then asks them all at once. */
export function listing(binary, size) {
  return withSimulator(binary, async ({ pve, directory }) => {
    const records = [];
    while (records.length < size) {
      const plugin = await launchPlugin({ binary, env: pve.env });
      await plugin.open(newMachineConfig(`web-${records.length}`, directory));
      await plugin.setFlags();
      await plugin.call('PreCreateCheck');
      await plugin.call('Create');
      records.push(await plugin.save());
      await plugin.close();
    }
    const began = Date.now();
    const plugins = [];
    for (const record of records) {
      plugins.push(await launchPlugin({ binary }));
      await plugins.at(-1).open(record);
    }
    const asked = Date.now();
    await Promise.all(plugins.map((plugin) => plugin.call('GetURL')));
    const answered = Date.now();
    await Promise.all(plugins.map((plugin) => plugin.close()));
    return {
      [`Listing ${size} through plugins, s`]: (answered - began) / 1000,
      '… of which under the 10 s time-out, s': (answered - asked) / 1000,
    };
  });
}
