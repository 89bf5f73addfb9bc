// The Proxmox under measurement, and what every scenario needs to drive a plugin against it.
import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { optionsFromEnvironment, parseOptions } from '../../src/options/parse.ts';
import { withApi } from '../../src/proxmox/api.ts';
import { readStatus } from '../../src/proxmox/vms.ts';
import { pause } from '../../src/support/waiting.ts';
import { realistic, startSimulator } from '../simulator/index.ts';
import { launchPlugin, newMachineConfig } from '../support/plugin-client.ts';
import { followAccessLog } from './access-log.ts';
import { startRelay } from './relay.ts';
import { RequestLog } from './request-log.ts';

const BOOT_SPEED_UP = 4;
const LOG_LAG_MS = 100;

function simulate() {
  const quickerBoot = Object.entries(realistic).map(([name, ms]) => [
    name,
    name.startsWith('guest') ? ms / BOOT_SPEED_UP : ms,
  ]);
  return startSimulator({ durations: Object.fromEntries(quickerBoot) });
}

export async function openBench(accessLog?: string) {
  const simulator = process.env.PVE_URL ? undefined : await simulate();
  const given =
    simulator?.env ??
    Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('PVE_')));
  const settings = parseOptions(optionsFromEnvironment(given), 'create');
  const store = mkdtempSync(join(tmpdir(), 'pve-bench-'));
  const requests = new RequestLog();
  const env = { ...given };
  if (accessLog) followAccessLog(accessLog, (line) => requests.note(line));
  else Object.assign(env, await startRelay(settings, store, (head) => requests.note(head)));
  // A Go driver takes its CA from there.
  env.SSL_CERT_FILE = env.PVE_CA_CERT;
  const prefix = `bench-${randomBytes(4).toString('hex')}`;
  let machines = 0;

  // The bench's own requests, which the access log shows too.
  let ownRequests = 0;
  const report = (level) => void (ownRequests += Number(level === 'debug'));
  const api = (work) => withApi(settings, { report }, work);
  const requestsSoFar = async () => {
    await delay(LOG_LAG_MS);
    return requests.lines.length - (accessLog ? ownRequests : 0);
  };

  return {
    simulator,
    requests,
    requestsSoFar,
    env,
    store,
    api,
    prefix,
    newName: () => `${prefix}-${++machines}`,

    /** Launches a plugin, and begins a create as docker-machine does. `done` gives the saved record. */
    async beginCreate(binary, name) {
      mkdirSync(join(store, 'machines', name), { recursive: true });
      const plugin = await launchPlugin({ binary, env });
      const create = async () => {
        await plugin.open(newMachineConfig(name, store));
        await plugin.setFlags();
        await plugin.call('PreCreateCheck');
        await plugin.save();
        await plugin.call('Create');
        return plugin.save();
      };
      return { plugin, done: create() };
    },

    /** One command of a client, from launching the plugin to its answer. */
    async command(binary, saved, method) {
      const [requestsBefore, began] = [await requestsSoFar(), Date.now()];
      const plugin = await launchPlugin({ binary, env });
      await plugin.open(saved);
      const result = await plugin.call(method).finally(() => void plugin.close());
      return {
        result,
        seconds: (Date.now() - began) / 1000,
        requests: (await requestsSoFar()) - requestsBefore,
      };
    },

    /** The time at which Proxmox first calls the VM running. */
    seenRunning: (vm, everyMs) =>
      api(async (client) => {
        while ((await readStatus(client, vm)).status !== 'running') await pause(everyMs, client.signal);
        return Date.now();
      }),

    async close() {
      await simulator?.close();
      rmSync(store, { recursive: true });
    },
  };
}

export function peakMemoryMiB(pid) {
  return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}
