import { addOptionFlags, reachesMachines, type Subcommand } from '../invocation.ts';
import { printJson } from '../output.ts';
import { withMachine } from '../store.ts';
import { stateOfMachine } from '../summary.ts';

export const status: Subcommand = {
  declare: (program) =>
    addOptionFlags(
      program
        .command('status')
        .description("Print a machine's state")
        .argument('<name>')
        .option('--json', 'Print JSON'),
      reachesMachines,
    ),

  async run({ args: [name = ''] }, invocation) {
    const result = await withMachine(name, invocation, async (machine) => {
      const state = await stateOfMachine(machine);
      return { name, state, vmid: machine.record.vmid, node: machine.record.node };
    });
    if (invocation.json) printJson(result);
    else console.log(result.state);
    return 0;
  },
};
