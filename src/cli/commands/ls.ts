import { messageOf } from '../../support/errors.ts';
import { addOptionFlags, reachesMachines, type Subcommand } from '../invocation.ts';
import { reportFailures } from '../output.ts';
import { forEachMachine, selectMachines, storedNames, withMachine } from '../store.ts';
import { lookAt, printSummaries } from '../summary.ts';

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
    const errors: unknown[] = [];
    const { results } = await forEachMachine(
      args.length > 0 ? selectMachines(args, invocation) : storedNames(),
      (name) =>
        withMachine(name, invocation, lookAt).catch((error: unknown) => {
          errors.push(error);
          return { name, state: 'error', error: messageOf(error) };
        }),
    );
    printSummaries(results, invocation.json);
    return reportFailures(errors);
  },
};
