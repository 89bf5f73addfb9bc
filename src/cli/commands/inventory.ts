import { groupOf } from '../../machine/create/placement.ts';
import { hasCode } from '../../support/errors.ts';
import { shellQuote } from '../../support/shell.ts';
import { addOptionFlags, reachesMachines, type Subcommand } from '../invocation.ts';
import { addressForSsh, pinningOptions } from '../login.ts';
import { printDocument, reportFailures } from '../output.ts';
import { forEachMachine, readableRecords, selectMachines, storedRecord } from '../store.ts';
import { summarize } from '../summary.ts';

type Hosts = Record<string, object>;

export const inventory: Subcommand = {
  declare: (program) =>
    addOptionFlags(
      program
        .command('inventory')
        .description('Print an Ansible inventory of the running machines')
        .argument('[names...]', 'machines or groups; all when none is named')
        .option('--json', 'Print JSON instead of YAML'),
      reachesMachines,
    ),

  async run({ args }, invocation) {
    const records = args.length > 0 ? selectMachines(args, invocation).map(storedRecord) : readableRecords();
    const names = records.filter(({ stage }) => stage === 'ready').map(({ name }) => name);
    const { results, failures } = await forEachMachine(names, async (name) => {
      const address = await addressForSsh(name, invocation).catch((error: unknown) => {
        if (!hasCode(error, 'not-running', 'gone')) throw error;
        console.error(`${name}: left out, as it is not running`);
      });
      return address ? [summarize(storedRecord(name), 'running', address)] : [];
    });

    const hosts: Hosts = {};
    const children: Record<string, { hosts: Hosts }> = Object.create(null);
    for (const { name, group = groupOf(name), address, sshUser, sshPort, sshKey } of results.flat()) {
      hosts[name] = {
        ansible_host: address,
        ansible_port: sshPort,
        ansible_user: sshUser,
        ansible_ssh_private_key_file: sshKey,
        ansible_ssh_common_args: pinningOptions(name).map(shellQuote).join(' '),
      };
      const child = ansibleGroupName(group, names);
      children[child] ??= { hosts: {} };
      children[child].hosts[name] = {};
    }
    await printDocument({ all: { hosts, children: { ...children } } }, invocation.json);
    return reportFailures(failures);
  },
};

/** Ansible wants group names that are identifiers, and different from every host's and from its own. */
function ansibleGroupName(group: string, hostNames: readonly string[]): string {
  const identifier = group.replace(/\W/g, '_').replace(/^\d/, '_$&');
  return [...hostNames, 'all', 'ungrouped'].includes(identifier) ? `${identifier}_group` : identifier;
}
