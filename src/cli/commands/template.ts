import { parseOptions } from '../../options/parse.ts';
import { pickOptions } from '../../options/stored.ts';
import type { NamedOption, OptionName } from '../../options/table.ts';
import { resolveImage, STOCK_IMAGES } from '../../template/image.ts';
import { withDeadline } from '../../support/waiting.ts';
import { addOptionFlags, type Subcommand } from '../invocation.ts';
import { printJson } from '../output.ts';
import { openBoard } from '../progress.ts';

// prettier-ignore
const SHAPING: OptionName[] = [
  'resource-pool', 'node', 'storage', 'vmid-range', 'iso-storage', 'processor-cores', 'cpu-type', 'memory',
  'disk-size', 'tags', 'bridge', 'vlan', 'mtu', 'firewall', 'timeout',
];

function isWanted({ group, name }: NamedOption): boolean {
  return group === 'Connection' || SHAPING.includes(name);
}

export const template: Subcommand = {
  declare: (program) =>
    addOptionFlags(
      program
        .command('template')
        .description('Make a template from a cloud image (template create)')
        .command('create')
        .description(
          'Make a template from a cloud image: 2 cores, 2 GiB and a 16 GiB disk unless told otherwise',
        )
        .argument('<image>', `${Object.keys(STOCK_IMAGES).join(', ')}, a URL or a local file`)
        .option('--name <name>', "The template's name; the image's when unset")
        .option(
          '--checksum <sum>',
          "The image's SHA-256 or SHA-512; for a URL, read from the list beside it when unset",
        )
        .option('--json', 'Print the result as JSON'),
      isWanted,
    ),

  async run(command, { optionsFor, signal, json, debug }) {
    const flags = command.opts();
    const settings = parseOptions(pickOptions(optionsFor(), isWanted), 'connect');
    const image = await withDeadline(settings.timeout, signal, (deadline) =>
      resolveImage(command.args[0] ?? '', flags.checksum, deadline),
    );
    const name: string = flags.name ?? image.name;
    const { createTemplate } = await import('../../template/create-template.ts');
    const board = await openBoard([name], debug);
    try {
      const made = await createTemplate(image, name, settings, { signal, onProgress: board.narrator(name) });
      board.finish(name, `Template ${made.vmid} on ${made.node}`, true);
      if (json) printJson(made);
      else console.log(`Make machines from it with: pve-provision create --template ${name} NAME`);
      return 0;
    } finally {
      board.close();
    }
  },
};
