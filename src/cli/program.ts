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
import { reportFailures } from './output.ts';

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
const BAD_USAGE = 2;

export async function run(args: string[], version: string): Promise<number> {
  // A reader that leaves early, as `head` does, must not cut a rollback short.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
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
      '\nEach option can also be given as PVE_NAME in the environment, or as a key in --config.',
    );

  let exitCode = 0;
  for (const subcommand of SUBCOMMANDS) {
    const command = subcommand.declare(program);
    command.action(async () => {
      exitCode = await subcommand.run(command, await invocationOf(command));
    });
  }
  try {
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : BAD_USAGE;
    return reportFailures([error]);
  }
}
