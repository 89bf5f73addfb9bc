import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { messageOf, ProvisionError } from '../../support/errors.ts';
import { addOptionFlags, reachesMachines, type Subcommand } from '../invocation.ts';
import { addressForSsh, pinningOptions } from '../login.ts';
import { EXIT_CODES, reportFailures } from '../output.ts';
import { forEachMachine, storedRecord } from '../store.ts';
import { summarize } from '../summary.ts';

export const ssh: Subcommand = {
  declare: (program) =>
    addOptionFlags(
      program
        .command('ssh')
        .description('Log in to a machine, or run a command there, checking its pinned host key')
        .argument('<name>')
        .argument('[command...]', 'all that follows the name, flags included')
        .passThroughOptions(),
      reachesMachines,
    ),

  async run({ args: [name = '', ...words] }, invocation) {
    const {
      results: [address],
      failures,
    } = await forEachMachine([name], () => addressForSsh(name, invocation));
    if (!address) return reportFailures(failures);
    const { sshUser = '', sshPort, sshKey = '' } = summarize(storedRecord(name), 'running');
    const command = words[0] === '--' ? words.slice(1) : words;
    const login = ['-i', sshKey, '-p', String(sshPort), '-l', sshUser, ...pinningOptions(name)];
    const child = spawn('ssh', [...login, '--', address, ...command], { stdio: 'inherit' });
    invocation.signal.addEventListener('abort', () => child.kill());
    const [code] = await once(child, 'exit').catch((error: unknown) => {
      throw new ProvisionError(
        'unexpected',
        `cannot run ssh; install OpenSSH's client (${messageOf(error)})`,
      );
    });
    return invocation.signal.aborted ? EXIT_CODES.interrupted : (code ?? 1);
  },
};
