import { addOptionFlags, reachesMachines, type Subcommand } from '../invocation.ts';
import { reportFailures } from '../output.ts';
import { forEachMachine, selectMachines, withMachine } from '../store.ts';

function powerCommand(verb: 'start' | 'stop' | 'restart' | 'kill', description: string): Subcommand {
  return {
    declare: (program) =>
      addOptionFlags(
        program
          .command(verb)
          .description(description)
          .argument('[names...]', "machines or groups; the config file's when none is named"),
        reachesMachines,
      ),

    async run({ args }, invocation) {
      const { failures } = await forEachMachine(selectMachines(args, invocation), (name) =>
        withMachine(name, invocation, async (machine) => {
          await machine[verb]();
          const isOn = verb === 'start' || verb === 'restart';
          const outcome = isOn ? `Running at ${await machine.address({ wait: true })}` : 'Stopped';
          console.error(`${name}: ${outcome}`);
        }),
      );
      return reportFailures(failures);
    },
  };
}

export const powerCommands = [
  powerCommand('start', 'Start machines, and wait until SSH answers'),
  powerCommand('stop', 'Shut machines down'),
  powerCommand('restart', 'Shut machines down and start them again'),
  powerCommand('kill', "Cut machines' power"),
];
