import { setMaxListeners } from 'node:events';
import { Command, CommanderError } from 'commander';
import { create } from './commands/create.ts';
import { doctor } from './commands/doctor.ts';
import { inventory } from './commands/inventory.ts';
import { ip } from './commands/ip.ts';
import { ls } from './commands/ls.ts';
import { powerCommands } from './commands/power.ts';
import { prune } from './commands/prune.ts';
import { rancherManifest } from './commands/rancher-manifest.ts';
import { rm } from './commands/rm.ts';
import { ssh } from './commands/ssh.ts';
import { status } from './commands/status.ts';
import { template } from './commands/template.ts';
import { invocationOf } from './invocation.ts';
import { EXIT_CODES, reportFailures } from './output.ts';

const SUBCOMMANDS = [
  doctor,
  template,
  create,
  ls,
  status,
  ip,
  ssh,
  ...powerCommands,
  rm,
  inventory,
  prune,
  rancherManifest,
];

/** The command as a process of its own. */
export function run(args: string[], version: string): Promise<number> {
  // A reader that leaves early, as `head` does, must not cut a rollback short.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  return runCommand(args, version, interruption());
}

/** The first signal lets work roll back; a second Ctrl-C leaves at once, and `rm` can clean up later. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  // Every machine under way listens to it.
  setMaxListeners(0, controller.signal);
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () =>
      controller.signal.aborted && name === 'SIGINT'
        ? process.exit(EXIT_CODES.interrupted)
        : controller.abort(),
    );
  }
  return controller.signal;
}

/** Returns the exit code. */
export async function runCommand(args: string[], version: string, signal: AbortSignal): Promise<number> {
  const program = new Command('pve-provision')
    .description('Ready Linux machines from Proxmox VE. Start with: doctor, template create, create.')
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    // commander repeats an unknown option whole, and a mistyped one may carry a secret.
    .configureOutput({
      outputError: (text, write) => write(text.replace(/(unknown option '[^=']*)=.*'/, "$1'")),
    })
    .addHelpText(
      'afterAll',
      '\nConnection and machine options can also be keys in --config, or variables such as PVE_TOKEN_ID.',
    );

  let exitCode = 0;
  for (const subcommand of SUBCOMMANDS) {
    const command = subcommand.declare(program);
    command.action(async () => {
      exitCode = await subcommand.run(command, await invocationOf(command, signal));
    });
  }
  try {
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_CODES['bad-input'];
    return reportFailures([{ error }]);
  }
}
