import { InvalidArgumentError, type Command } from 'commander';
import { createInDirectory, forgetMachine, hasRecord } from '../../machine/directory.ts';
import { badInput, hasCode, messageOf, ProvisionError } from '../../support/errors.ts';
import { addOptionFlags, type Invocation, type Narrator, type Subcommand } from '../invocation.ts';
import { machineCount } from '../names.ts';
import type { Order } from '../orders.ts';
import { gistOf, reportFailures } from '../output.ts';
import { openBoard, type Board } from '../progress.ts';
import { directoryOf, forEachMachine, refuseOtherFleet, storedRecord, withMachine } from '../store.ts';
import { lookAt, printSummaries, rowsFor, summarize, type Summary } from '../summary.ts';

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
    const { readOrders } = await import('../orders.ts');
    const orders = await readOrders(command.args, count, invocation);
    if (dryRun) return (await import('../dry-run.ts')).showPlans([...orders.values()], invocation);

    const names = [...orders.keys()];
    const board = await openBoard(names, invocation);
    const work = (name: string): Promise<Summary> => fulfil(orders.get(name) as Order, invocation, board);
    const outcome = await forEachMachine(names, work, parallel);
    board.close();

    const exitCode = reportFailures(outcome.failures);
    if (invocation.json || outcome.results.length > 0) {
      printSummaries(rowsFor(names, outcome), invocation.json);
    }
    const reachable = outcome.results.find(({ address }) => address);
    if (reachable && !invocation.json) console.log(`\nLog in with: pve-provision ssh ${reachable.name}`);
    return exitCode;
  },
};

async function fulfil(order: Order, invocation: Invocation, board: Board): Promise<Summary> {
  if (invocation.signal.aborted) throw new ProvisionError('interrupted', 'interrupted before it was begun');
  try {
    const { summary, outcome } = await ensureMachine(order, invocation, board.narrator(order.name));
    board.finish(order.name, outcome, { succeeded: true });
    return summary;
  } catch (error) {
    const outcome = hasCode(error, 'interrupted') ? 'Interrupted' : `Failed: ${gistOf(error)}`;
    board.finish(order.name, outcome, { succeeded: false });
    throw error;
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
    refuseOtherFleet(storedRecord(name), invocation);
    const summary = await withMachine(name, invocation, lookAt, onProgress);
    if (summary.state === 'creating') throw badInput(`${name} is being created by another process`);
    if (summary.state === 'failed') {
      throw badInput(`${name} was kept after a failed create; remove it first: pve-provision rm ${name}`);
    }
    if (summary.state !== 'gone' && summary.state !== 'unfinished') {
      return { summary, outcome: `Exists already (${summary.state})` };
    }
    await withMachine(name, invocation, (machine) => machine.remove(), onProgress);
    forgetMachine(directory);
  }
  const context = { signal: invocation.signal, onProgress };
  const { planMachine } = await import('../../machine/create/plan.ts');
  const plan = await planMachine(name, inputs, context);
  plan.record.group = group;
  plan.record.configFile = invocation.configFile;
  const { record } = await createInDirectory(plan, directory, context);
  return { summary: summarize(record, 'running', record.address), outcome: `Ready at ${record.address}` };
}
