import { join } from 'node:path';
import { liveCreator } from '../machine/directory.ts';
import type { Machine } from '../machine/machine.ts';
import { KEY_FILE, type MachineRecord } from '../machine/record.ts';
import { parseEach } from '../options/parse.ts';
import { hasCode, messageOf } from '../support/errors.ts';
import { printJson, printTable, type Failure } from './output.ts';
import { directoryOf } from './store.ts';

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
  if (record.stage === 'planned') return liveCreator(record) ? 'creating' : 'unfinished';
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

/** A row for every name, whether or not its work failed. */
export function rowsFor(
  names: readonly string[],
  { results, failures }: { results: Summary[]; failures: Failure[] },
): Summary[] {
  const failed = failures.map(({ name = '', error }) => ({ name, state: 'error', error: messageOf(error) }));
  return [...results, ...failed].sort((a, b) => names.indexOf(a.name) - names.indexOf(b.name));
}

export function printSummaries(summaries: readonly Summary[], json: boolean): void {
  if (json) printJson(summaries);
  else {
    const hasGroups = summaries.some(({ group }) => group);
    printTable(summaries, [
      'name',
      ...(hasGroups ? (['group'] as const) : []),
      'state',
      'vmid',
      'node',
      'address',
    ]);
  }
}
