import { InvalidArgumentError, type Command } from 'commander';
import type { Inputs } from '../../machine/create/plan.ts';
import { createInDirectory, forgetMachine, hasRecord } from '../../machine/directory.ts';
import { badInput, messageOf, ProvisionError } from '../../support/errors.ts';
import { addOptionFlags, type Invocation, type Narrator, type Subcommand } from '../invocation.ts';
import { machineCount, numberedNames } from '../names.ts';
import { reportFailures } from '../output.ts';
import { openBoard } from '../progress.ts';
import { directoryOf, forEachMachine, withMachine } from '../store.ts';
import { lookAt, printSummaries, summarize, type Summary } from '../summary.ts';

export interface Order {
  name: string;
  group?: string;
  inputs: Inputs;
}

const DEFAULT_PARALLEL = 5;

function positive(text: string): number {
  try {
    if (machineCount(text) > 0) return machineCount(text);
    throw new Error('expected at least 1');
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export const create: Subcommand = {
  declare: (program: Command) =>
    addOptionFlags(
      program
        .command('create')
        .description('Create the machines that are missing')
        .argument(
          '[names...]',
          "machines, or groups of the config file; all of the file's when none is named",
        )
        .option('--count <n>', 'Make NAME-1 to NAME-n of each name', positive)
        .option('--parallel <n>', 'How many to create at once', positive, DEFAULT_PARALLEL)
        .option('--dry-run', 'Show the plan and the user-data, and change nothing')
        .option('--json', 'Print the result as JSON'),
      () => true,
    ),

  async run(command, invocation) {
    const { count, parallel, dryRun } = command.opts();
    const orders = await readOrders(command.args, count, invocation);
    if (dryRun) return (await import('../dry-run.ts')).showPlans([...orders.values()], invocation);

    const board = await openBoard([...orders.keys()], invocation.debug);
    const summaries = new Map<string, Summary>();
    const { errors } = await forEachMachine(
      [...orders.keys()],
      async (name) => {
        try {
          if (invocation.signal.aborted) throw new ProvisionError('interrupted', 'Interrupted.');
          const { summary, outcome } = await ensureMachine(
            orders.get(name) as Order,
            invocation,
            board.narrator(name),
          );
          summaries.set(name, summary);
          board.finish(name, outcome, true);
        } catch (error) {
          summaries.set(name, { name, state: 'error', error: messageOf(error) });
          board.finish(name, 'Failed', false);
          throw error;
        }
      },
      parallel,
    );
    board.close();

    const exitCode = reportFailures(errors);
    const rows = [...orders.keys()].flatMap((name) => summaries.get(name) ?? []);
    if (invocation.json || errors.length < rows.length) printSummaries(rows, invocation.json);
    const reachable = rows.find(({ address }) => address);
    if (reachable && !invocation.json) console.log(`\nLog in with: pve-provision ssh ${reachable.name}`);
    return exitCode;
  },
};

/** Every machine's name, options and files are checked before the first request. */
async function readOrders(
  words: string[],
  count: number | undefined,
  invocation: Invocation,
): Promise<Map<string, Order>> {
  const { groups } = invocation;
  if (words.length === 0 && groups.length === 0)
    throw badInput('name the machines to create, or give --config with groups');
  const { readInputs } = await import('../../machine/create/plan.ts');
  const orders = new Map<string, Order>();
  for (const word of words.length > 0 ? words : groups.map(({ name }) => name)) {
    const whole = groups.find(({ name }) => name === word);
    const names = count ? numberedNames(word, count) : (whole?.machines ?? [word]);
    const group =
      (whole ?? groups.find(({ machines }) => machines.includes(word)))?.name ?? (count ? word : undefined);
    names.forEach(directoryOf);
    const inputs = await readInputs(invocation.optionsFor(group));
    for (const name of names) orders.set(name, { name, group, inputs });
  }
  refuseSharedAddresses([...orders.values()]);
  return orders;
}

function refuseSharedAddresses(orders: readonly Order[]): void {
  const holders = new Map<string, string>();
  for (const { name, inputs } of orders) {
    for (const address of inputs.fixedAddresses) {
      const other = holders.get(address);
      if (other)
        throw badInput(`${other} and ${name} would both get ${address}; give ip a pool, with vmid-range`);
      holders.set(address, name);
    }
  }
}

async function ensureMachine(
  order: Order,
  invocation: Invocation,
  onProgress: Narrator,
): Promise<{ summary: Summary; outcome: string }> {
  const { name, group, inputs } = order;
  const directory = directoryOf(name);
  if (hasRecord(directory)) {
    const summary = await withMachine(name, invocation, lookAt, onProgress);
    if (summary.state === 'creating') throw badInput(`${name} is being created by another process`);
    if (summary.state === 'failed')
      throw badInput(`${name} was kept after a failed create; remove it first: pve-provision rm ${name}`);
    if (summary.state !== 'gone' && summary.state !== 'unfinished')
      return { summary, outcome: 'Exists already' };
    await withMachine(name, invocation, (machine) => machine.remove(), onProgress);
    forgetMachine(directory);
  }
  const context = { signal: invocation.signal, onProgress };
  const plan = await (await import('../../machine/create/plan.ts')).planMachine(name, inputs, context);
  plan.record.group = group;
  const { record } = await createInDirectory(plan, directory, context);
  return { summary: summarize(record, 'running', record.address), outcome: `Ready at ${record.address}` };
}
