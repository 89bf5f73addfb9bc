import { join } from 'node:path';
import { isBeingCreated, KNOWN_HOSTS_FILE } from '../machine/directory.ts';
import type { Machine } from '../machine/machine.ts';
import { KEY_FILE, type MachineRecord } from '../machine/record.ts';
import { parseEach } from '../options/parse.ts';
import { hasCode } from '../support/errors.ts';
import type { Invocation } from './invocation.ts';
import { printJson, printTable } from './output.ts';
import { directoryOf, storedRecord, withMachine } from './store.ts';

/** A machine as tables and `--json` show it. */
export interface Summary {
  name: string;
  state: string;
  vmid?: number;
  node?: string;
  address?: string;
  group?: string;
  sshUser?: string;
  sshPort?: number;
  sshKey?: string;
  error?: string;
}

export function summarize(record: MachineRecord, state: string, address?: string): Summary {
  const { name, vmid, node, group } = record;
  const { sshUser, sshPort } = parseEach({
    'ssh-user': record.options['ssh-user'],
    'ssh-port': record.options['ssh-port'],
  }).settings;
  return {
    name,
    state,
    vmid,
    node,
    address,
    group,
    sshUser,
    sshPort,
    sshKey: join(directoryOf(name), KEY_FILE),
  };
}

/** The power state; or `creating`, `unfinished`, `failed` (kept after a failure) or `gone`. */
export async function stateOfMachine(machine: Machine): Promise<string> {
  const { record } = machine;
  if (record.stage === 'planned') return isBeingCreated(record) ? 'creating' : 'unfinished';
  try {
    const state = await machine.state();
    return record.stage === 'kept' ? 'failed' : state;
  } catch (error) {
    if (!hasCode(error, 'gone')) throw error;
    return 'gone';
  }
}

export async function lookAt(machine: Machine): Promise<Summary> {
  // An address implies that it runs, which saves asking twice.
  const address = machine.record.stage === 'ready' ? await machine.address().catch(ignoreAbsence) : undefined;
  return summarize(machine.record, address ? 'running' : await stateOfMachine(machine), address);
}

function ignoreAbsence(error: unknown): undefined {
  if (!hasCode(error, 'gone', 'not-running', 'guest-unreachable')) throw error;
  return undefined;
}

export function printSummaries(summaries: readonly Summary[], json: boolean): void {
  if (json) printJson(summaries);
  else printTable(summaries, ['name', 'state', 'vmid', 'node', 'address']);
}

/** The pinned host key makes the last known address safe to try, so SSH works without Proxmox's credentials. */
export async function addressForSsh(name: string, invocation: Invocation): Promise<string> {
  const { address, group } = storedRecord(name);
  const options = invocation.optionsFor(group);
  if (address && !options['token-secret'] && !options.password) return address;
  return withMachine(name, invocation, (machine) => machine.address());
}

/** `-o` settings that make OpenSSH accept only this machine's host key, at whatever address. */
export function pinningOptions(name: string): string[] {
  const knownHosts = JSON.stringify(join(directoryOf(name), KNOWN_HOSTS_FILE).replaceAll('%', '%%'));
  return [
    `UserKnownHostsFile=${knownHosts}`,
    'GlobalKnownHostsFile=/dev/null',
    `HostKeyAlias=${name.toLowerCase()}`,
    'StrictHostKeyChecking=yes',
    'CheckHostIP=no',
    'UpdateHostKeys=no',
    'IdentitiesOnly=yes',
  ].flatMap((setting) => ['-o', setting]);
}
