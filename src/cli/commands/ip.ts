import { addOptionFlags, reachesMachines, type Subcommand } from '../invocation.ts';
import { printJson, reportFailures } from '../output.ts';
import { forEachMachine, withMachine } from '../store.ts';

export const ip: Subcommand = {
  declare: (program) =>
    addOptionFlags(
      program
        .command('ip')
        .description("Print a machine's address")
        .argument('<name>')
        .option('--json', 'Print JSON'),
      reachesMachines,
    ),

  async run({ args: [name = ''] }, invocation) {
    const { failures } = await forEachMachine([name], async () => {
      const address = await withMachine(name, invocation, (machine) => machine.address());
      if (invocation.json) printJson({ name, address });
      else console.log(address);
    });
    return reportFailures(failures);
  },
};
