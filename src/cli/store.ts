// The user's machines: a directory for each, under the state directory.
import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import pLimit from 'p-limit';
import { hasRecord, readRecord, saveRecord } from '../machine/directory.ts';
import { Machine } from '../machine/machine.ts';
import { nameProblems, type MachineRecord } from '../machine/record.ts';
import { badInput } from '../support/errors.ts';
import type { Invocation, Narrator } from './invocation.ts';
import { plainNarrator } from './progress.ts';

const MACHINES_AT_ONCE = 10;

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
  return names
    .filter((name) => hasRecord(join(machinesDirectory(), name)))
    .sort(new Intl.Collator('en', { numeric: true }).compare);
}

export function storedRecord(name: string): MachineRecord {
  if (!hasRecord(directoryOf(name)))
    throw badInput(`there is no machine named ${name}; "pve-provision ls" lists them`);
  return readRecord(directoryOf(name));
}

/** Each word names a machine or else a group. With no word: the config file's machines, if there is one. */
export function selectMachines(words: readonly string[], { groups }: Invocation): string[] {
  if (words.length === 0 && groups.length === 0)
    throw badInput('name a machine or a group, or give --config');
  const isStored = (name: string): boolean => hasRecord(directoryOf(name));
  if (words.length === 0) return groups.flatMap(({ machines }) => machines).filter(isStored);
  const selected = words.flatMap((word) => {
    if (isStored(word)) return word;
    const members = storedNames().filter((name) => storedRecord(name).group === word);
    return members.length > 0 ? members : storedRecord(word).name;
  });
  return [...new Set(selected)];
}

/** Opens a machine, and saves what the work learned about it. */
export async function withMachine<T>(
  name: string,
  invocation: Invocation,
  work: (machine: Machine) => Promise<T>,
  onProgress: Narrator = plainNarrator(name, invocation.debug),
): Promise<T> {
  const record = storedRecord(name);
  const before = JSON.stringify(record);
  const result = await work(
    new Machine(record, invocation.optionsFor(record.group), { signal: invocation.signal, onProgress }),
  );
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
): Promise<{ results: T[]; errors: unknown[] }> {
  const limit = pLimit(atOnce);
  const outcomes = await Promise.allSettled(names.map((name) => limit(work, name)));
  return {
    results: outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : [])),
    errors: outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason] : [])),
  };
}
