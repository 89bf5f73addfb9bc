import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, onTestFinished, vi } from 'vitest';
import { createMachine, openMachine, readRecord } from '../../../src/index.ts';
import type { MachineRecord, Options, ProvisionError } from '../../../src/index.ts';
import { run } from './programs.ts';
import { expectNoTrace } from './proxmox.ts';
import { scratchDirectory, siteOptions, uniqueName } from './site.ts';

/** For `vi.waitFor`, when the wait includes a boot under emulation. */
export const BOOT = { timeout: 900_000, interval: 500 };

interface Login {
  user?: string;
  key?: string;
}

/** Starts a create. However the test ends, the machine is removed and must leave no trace. */
export function beginCreate(label: string, options: Options = {}) {
  const name = uniqueName(label);
  const allOptions = { ...siteOptions, ...options };
  const directory = scratchDirectory();
  const interruption = new AbortController();
  const began = Date.now();
  const timeline: string[] = [];
  const messages: string[] = [];
  let planned: MachineRecord | undefined;

  const created = createMachine(name, allOptions, {
    directory,
    signal: interruption.signal,
    onProgress({ level, message }) {
      if (message === 'Cloning the template') planned = readRecord(directory);
      if (level !== 'debug') messages.push(message);
      if (!message.startsWith('GET ')) timeline.push(`${(Date.now() - began) / 1000}s ${level}: ${message}`);
    },
  });
  const settled = created.catch(() => undefined);

  onTestFailed(() => console.error(`${name}\n${timeline.join('\n')}`));
  onTestFinished(async () => {
    interruption.abort();
    const machine = await settled;
    if (machine) await openMachine(machine.record, siteOptions).remove();
    if (planned) await expectNoTrace(planned);
  });

  /** OpenSSH, trusting only the host key that the driver made. */
  function sshAt(address: string, command: string, login: Login = {}) {
    const knownHosts = join(directory, 'known_hosts');
    writeFileSync(knownHosts, `${name} ${planned!.hostKey}\n`);
    const settings = {
      HostKeyAlias: name,
      UserKnownHostsFile: knownHosts,
      StrictHostKeyChecking: 'yes',
      UpdateHostKeys: 'no',
      BatchMode: 'yes',
      IdentitiesOnly: 'yes',
      IdentityFile: login.key ?? join(directory, 'id_rsa'),
      ConnectTimeout: 20,
      Port: allOptions['ssh-port'] ?? 22,
      User: login.user ?? allOptions['ssh-user'] ?? 'service',
    };
    const flags = Object.entries(settings).map(([setting, value]) => `-o${setting}=${value}`);
    return run('ssh', ['-F', 'none', ...flags, address, command]);
  }

  /** The address and source that the create has reported so far. */
  function found() {
    const [, address, source] = /^Found the guest at (\S+) through (.*)$/m.exec(messages.join('\n')) ?? [];
    return { address, source };
  }

  return { name, directory, created, messages, sshAt, found };
}

export async function finishCreate(creation: ReturnType<typeof beginCreate>) {
  const machine = await creation.created;
  const address = await machine.address();
  const ssh = (command: string, login?: Login) => creation.sshAt(address, command, login);
  /** Resolves once systemd has finished a boot, with cloud-init's part in it if it has one. */
  const booted = () =>
    vi.waitFor(async () => {
      expect(await ssh('systemctl is-system-running --wait || true')).toMatch(/running|degraded/);
    }, BOOT);
  return { ...creation, machine, address, ssh, booted };
}

export const create = (label: string, options?: Options) => finishCreate(beginCreate(label, options));

export function failureOf(label: string, options: Options): Promise<ProvisionError> {
  return beginCreate(label, options).created.then(
    () => expect.unreachable('the create succeeded'),
    (error) => error,
  );
}
