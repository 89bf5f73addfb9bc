import { createInterface } from 'node:readline';
import { forgetMachine, liveCreator } from '../../machine/directory.ts';
import { badInput, hasCode, messageOf, ProvisionError } from '../../support/errors.ts';
import { addOptionFlags, reachesMachines, type Subcommand } from '../invocation.ts';
import { reportFailures } from '../output.ts';
import { directoryOf, forEachMachine, selectMachines, storedRecord, withMachine } from '../store.ts';

export const rm: Subcommand = {
  declare: (program) =>
    addOptionFlags(
      program
        .command('rm')
        .description('Destroy machines and their disks')
        .argument('[names...]', "machines or groups; the config file's when none is named")
        .option('-y, --yes', 'Do not ask')
        .option('--force', 'Forget a machine even if its VM could not be removed'),
      reachesMachines,
    ),

  async run(command, invocation) {
    const { yes, force } = command.opts();
    const names = selectMachines(command.args, invocation);
    if (names.length > 0 && !yes) await confirm(names, invocation.signal);
    const { failures } = await forEachMachine(names, async (name) => {
      try {
        const creator = liveCreator(storedRecord(name));
        if (creator && !force) {
          throw badInput(
            `${name} is being created by ${creator}; interrupt that, or add --force if it is dead`,
          );
        }
        await withMachine(name, invocation, (machine) => machine.remove());
      } catch (error) {
        if (!force || hasCode(error, 'interrupted')) throw error;
        console.error(`${messageOf(error)}\n${name}: Forgotten all the same; its VM may still exist`);
      }
      forgetMachine(directoryOf(name));
    });
    return reportFailures(failures);
  },
};

async function confirm(names: readonly string[], signal: AbortSignal): Promise<void> {
  const what = `${names.join(', ')} and ${names.length > 1 ? 'their' : 'its'} disks`;
  if (!process.stdin.isTTY) {
    throw badInput(`this would destroy ${what}; there is no terminal to ask on, so add --yes`);
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr, signal });
  const answer = await new Promise<string | undefined>((resolve) => {
    // Ctrl-C and Ctrl-D close the prompt without an answer.
    terminal.on('close', () => resolve(undefined));
    terminal.question(`Destroy ${what}? [y/N] `, resolve);
  });
  terminal.close();
  if (answer === undefined) console.error();
  if (!/^y(?:es)?$/i.test(answer?.trim() ?? '')) {
    throw new ProvisionError('interrupted', 'Nothing was removed.');
  }
}
