import { addOptionFlags, reachesMachines, type Subcommand } from '../invocation.ts';
import { reportFailures } from '../output.ts';
import { forEachMachine, selectMachines, storedNames, withMachine } from '../store.ts';
import { lookAt, printSummaries, rowsFor } from '../summary.ts';

export const ls: Subcommand = {
  declare: (program) =>
    addOptionFlags(
      program
        .command('ls')
        .description('List machines')
        .argument('[names...]', 'machines or groups; all when none is named')
        .option('--json', 'Print JSON'),
      reachesMachines,
    ),

  async run({ args }, invocation) {
    const names = args.length > 0 ? selectMachines(args, invocation) : storedNames();
    const outcome = await forEachMachine(names, (name) => withMachine(name, invocation, lookAt));
    printSummaries(rowsFor(names, outcome), invocation.json);
    return reportFailures(outcome.failures);
  },
};
