import { readInputs } from './machine/create/inputs.ts';
import { planMachine } from './machine/create/plan.ts';
import { createInDirectory } from './machine/directory.ts';
import { Machine, type Context } from './machine/machine.ts';
import type { MachineRecord } from './machine/record.ts';
import type { Options } from './options/table.ts';

export { forgetMachine, readRecord, saveRecord } from './machine/directory.ts';
export { ProvisionError, type ErrorCode } from './support/errors.ts';
export type { MachineState } from './machine/power.ts';
export type { Progress } from './support/progress.ts';
export type { Context, Machine, MachineRecord, Options };

export interface CreateContext extends Context {
  /** Gets the machine's record (`machine.json`, before anything is created), `id_rsa` and `known_hosts`. */
  directory: string;
}

/** Resolves when the machine is ready to log in to. On failure it rolls back, and throws a `ProvisionError`. */
export async function createMachine(
  name: string,
  options: Options,
  context: CreateContext,
): Promise<Machine> {
  const plan = await planMachine(name, await readInputs(options), context);
  return createInDirectory(plan, context.directory, context);
}

/** Sends no request. A record holds no secret, so `options` must bring `token-secret` or `password`. */
export function openMachine(record: MachineRecord, options: Options = {}, context: Context = {}): Machine {
  return new Machine(record, options, context);
}
