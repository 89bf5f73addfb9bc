import { forgetMachine, liveCreator } from '../../machine/directory.ts';
import { explain, maskedReport } from '../../machine/failure.ts';
import { findLeftovers, removeLeftover, type Leftover } from '../../machine/leftovers.ts';
import { parseOptions } from '../../options/parse.ts';
import { pickOptions, secretsOf } from '../../options/stored.ts';
import type { NamedOption } from '../../options/table.ts';
import { withApi } from '../../proxmox/api.ts';
import { addOptionFlags, type Subcommand } from '../invocation.ts';
import { printJson, printTable, reportFailures, type Failure } from '../output.ts';
import { plainNarrator } from '../progress.ts';
import { directoryOf, readableRecords } from '../store.ts';

function isWanted({ group, name }: NamedOption): boolean {
  return group === 'Connection' || name === 'timeout';
}

function describe(leftover: Leftover): string {
  return leftover.kind === 'vm' ? `VM ${leftover.vmid} (${leftover.name})` : leftover.volume;
}

export const prune: Subcommand = {
  declare: (program) =>
    addOptionFlags(
      program
        .command('prune')
        .description('List the half-made VMs and seed ISOs that dead creates left')
        .option('-y, --yes', 'Remove them')
        .option('--json', 'Print JSON'),
      isWanted,
    ),

  async run(command, { optionsFor, signal, json, debug }) {
    const { yes } = command.opts();
    const settings = parseOptions(pickOptions(optionsFor(), isWanted), 'connect');
    const secrets = secretsOf(settings);
    const dead = readableRecords().filter((record) => record.stage === 'planned' && !liveCreator(record));
    const deadIds = dead.map(({ id }) => id);
    const failures: Failure[] = [];
    const rows = await withApi(
      settings,
      { signal, report: maskedReport(plainNarrator('', debug), secrets) },
      async (api) => {
        const leftovers = await findLeftovers(api, deadIds);
        const found = leftovers.map((leftover) => ({ ...leftover, removed: false }));
        if (!yes) return found;
        for (const leftover of found) {
          try {
            leftover.removed = await removeLeftover(api, leftover);
          } catch (error) {
            failures.push({ error: explain(error, `Could not remove ${describe(leftover)}.`, secrets) });
          }
        }
        return found;
      },
    );

    for (const { id, name } of dead) {
      const own = rows.filter((row) => row.id === id);
      if (own.some(({ kind }) => kind === 'vm') && own.every(({ removed }) => removed)) {
        forgetMachine(directoryOf(name));
      }
    }
    if (json) printJson(rows);
    else if (rows.length === 0) console.error('Nothing to prune.');
    else {
      printTable(
        rows.map((row) => ({ leftover: describe(row), node: row.node, removed: row.removed ? 'yes' : 'no' })),
        ['leftover', 'node', 'removed'],
      );
      if (!yes) console.error('\nRun again with --yes to remove them.');
    }
    return reportFailures(failures);
  },
};
