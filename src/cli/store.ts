// The user's machines: a directory for each, under the state directory.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import pLimit from 'p-limit';
import { hasRecord, readRecord, saveRecord } from '../machine/directory.ts';
import { Machine } from '../machine/machine.ts';
import { nameProblems, type MachineRecord } from '../machine/record.ts';
import type { Options } from '../options/table.ts';
import { badInput, messageOf } from '../support/errors.ts';
import type { Invocation, Narrator } from './invocation.ts';
import { sortedNaturally } from './names.ts';
import type { Failure } from './output.ts';
import { plainNarrator } from './progress.ts';

const MACHINES_AT_ONCE = 10;
const HOW_TO_LIST = '"pve-provision ls" lists them';

function machinesDirectory(): string {
  const { XDG_STATE_HOME = '' } = process.env;
  return join(
    isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), '.local', 'state'),
    'pve-provision',
    'machines',
  );
}

export function directoryOf(name: string): string {
  const [problem] = nameProblems(name);
  if (problem) throw badInput(problem);
  return join(machinesDirectory(), name);
}

export function storedNames(): string[] {
  const names = existsSync(machinesDirectory()) ? readdirSync(machinesDirectory()) : [];
  return sortedNaturally(names.filter((name) => hasRecord(join(machinesDirectory(), name))));
}

export function storedRecord(name: string): MachineRecord {
  if (!hasRecord(directoryOf(name))) throw badInput(`there is no machine named ${name}; ${HOW_TO_LIST}`);
  return readRecord(directoryOf(name));
}

/** A damaged record must not stand in the way of work on the others. */
export function readableRecords(): MachineRecord[] {
  return storedNames().flatMap((name) => {
    try {
      return [storedRecord(name)];
    } catch (error) {
      console.error(`warning: ${messageOf(error)}`);
      return [];
    }
  });
}

/** Names are shared by all config files, and one file must not take another's machines. A file may be moved. */
export function refuseOtherFleet(
  { name, configFile: origin }: MachineRecord,
  { configFile }: Invocation,
): void {
  if (!origin || !configFile || !existsSync(origin) || realpathSync(origin) === realpathSync(configFile)) {
    return;
  }
  throw badInput(`${name} was created from ${origin}; give this file's machines other names`);
}

/** Each word names a machine or else a group. With no word: the machines of the config file's groups. */
export function selectMachines(words: readonly string[], invocation: Invocation): string[] {
  const { groups } = invocation;
  if (words.length === 0 && groups.length === 0) {
    throw badInput('name a machine or a group, or give --config with groups');
  }
  const stored = storedNames();
  if (words.length === 0) {
    const names = groups.flatMap(({ machines }) => machines).filter((name) => stored.includes(name));
    for (const record of readableRecords().filter(({ name }) => names.includes(name))) {
      refuseOtherFleet(record, invocation);
    }
    return names;
  }
  const selected = words.flatMap((word) => {
    if (stored.includes(word)) return word;
    const members = readableRecords().filter(({ group }) => group === word);
    if (members.length === 0) throw badInput(`there is no machine or group named ${word}; ${HOW_TO_LIST}`);
    return members.map(({ name }) => name);
  });
  return [...new Set(selected)];
}

export function hasSecret(options: Options): boolean {
  return Boolean(options['token-secret'] || options.password);
}

/** Opens a machine, and saves what the work learned about it. */
export async function withMachine<T>(
  name: string,
  invocation: Invocation,
  work: (machine: Machine) => Promise<T>,
  onProgress: Narrator = plainNarrator(name, invocation.debug),
): Promise<T> {
  const record = storedRecord(name);
  const options = invocation.optionsFor(record.group);
  if (!hasSecret(options)) {
    throw badInput(
      'records hold no secret; set PVE_TOKEN_SECRET or PVE_PASSWORD, or give the --config that has it',
    );
  }
  const before = JSON.stringify(record);
  const result = await work(new Machine(record, options, { signal: invocation.signal, onProgress }));
  // An unfinished record belongs to its creator, and a removed one must not come back.
  const isOurs = record.stage !== 'planned' && hasRecord(directoryOf(name));
  if (isOurs && JSON.stringify(record) !== before) saveRecord(directoryOf(name), record);
  return result;
}

/** One machine's failure does not stop the others. Results keep the order of the names. */
export async function forEachMachine<T>(
  names: readonly string[],
  work: (name: string) => Promise<T>,
  atOnce: number = MACHINES_AT_ONCE,
): Promise<{ results: T[]; failures: Failure[] }> {
  const limit = pLimit(atOnce);
  const outcomes = await Promise.allSettled(names.map((name) => limit(work, name)));
  return {
    results: outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : [])),
    failures: outcomes.flatMap((outcome, index) =>
      outcome.status === 'rejected' ? [{ name: names[index], error: outcome.reason }] : [],
    ),
  };
}
