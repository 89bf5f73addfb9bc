// A machine's directory, for the library and the command line. The plugin's client keeps its own.
import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { badInput, messageOf } from '../support/errors.ts';
import { readText, writePrivateFile } from '../support/files.ts';
import type { Plan } from './create/plan.ts';
import type { Context, Machine } from './machine.ts';
import { creatingUntil } from './marker.ts';
import { checkRecord, KEY_FILE, type MachineRecord } from './record.ts';

const RECORD_FILE = 'machine.json';
/** Holds the machine's host key under the machine's name, for `ssh -o HostKeyAlias=NAME`. */
export const KNOWN_HOSTS_FILE = 'known_hosts';
const OUR_FILES = [KEY_FILE, `${KEY_FILE}.pub`, KNOWN_HOSTS_FILE, RECORD_FILE];
const LARGEST_RECORD_BYTES = 4 * 2 ** 20;

/** While a create runs, its record says who runs it. */
interface ClaimedRecord extends MachineRecord {
  creator?: { pid: number; host: string; until: number };
}

export function hasRecord(directory: string): boolean {
  return existsSync(join(directory, RECORD_FILE));
}

export function readRecord(directory: string): MachineRecord {
  const path = join(directory, RECORD_FILE);
  try {
    return checkRecord(JSON.parse(readText(path, LARGEST_RECORD_BYTES)));
  } catch (error) {
    throw badInput(`cannot read ${path}: ${messageOf(error)}`);
  }
}

export function saveRecord(directory: string, record: MachineRecord): void {
  writePrivateFile(join(directory, RECORD_FILE), formatRecord(record));
}

function formatRecord(record: ClaimedRecord): string {
  return `${JSON.stringify(record, null, 2)}\n`;
}

/** Describes the process that is still creating the machine, if there may be one. */
export function liveCreator({ creator }: ClaimedRecord): string | undefined {
  // Process IDs are reused, and mean nothing on another host that shares the directory.
  if (!creator || creator.until < Date.now()) return undefined;
  if (creator.host !== hostname()) return `process ${creator.pid} on ${creator.host}`;
  return creator.pid !== process.pid && isRunning(creator.pid) ? `process ${creator.pid}` : undefined;
}

function isRunning(pid: number): boolean {
  try {
    // Signal 0 only asks whether the process exists.
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Deletes our files, and the directory if they were all it held. */
export function forgetMachine(directory: string): void {
  for (const file of OUR_FILES) rmSync(join(directory, file), { force: true });
  if (existsSync(directory) && readdirSync(directory).length === 0) rmdirSync(directory);
}

/** The record is saved first, so that whatever becomes of this process, the machine can be removed. */
export async function createInDirectory(plan: Plan, directory: string, context: Context): Promise<Machine> {
  try {
    const taken = OUR_FILES.find((file) => existsSync(join(directory, file)));
    if (taken) throw new Error(`it already holds ${taken}`);
    const until = creatingUntil(Date.now(), plan.settings.timeout);
    const claimed = { ...plan.record, creator: { pid: process.pid, host: hostname(), until } };
    writePrivateFile(join(directory, RECORD_FILE), formatRecord(claimed), { mustBeNew: true });
  } catch (error) {
    throw badInput(`cannot keep ${plan.record.name} in ${directory}: ${messageOf(error)}`);
  }
  let isNeeded = false;
  try {
    writePrivateFile(
      join(directory, KNOWN_HOSTS_FILE),
      `${plan.record.name.toLowerCase()} ${plan.record.hostKey}\n`,
    );
    const { carryOut } = await import('./create/create.ts');
    const machine = await carryOut(plan, directory, { ...context, onLeftovers: () => (isNeeded = true) });
    isNeeded = true;
    return machine;
  } finally {
    if (isNeeded) saveRecord(directory, plan.record);
    else forgetMachine(directory);
  }
}
