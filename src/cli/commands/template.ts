import { parseOptions } from '../../options/parse.ts';
import { pickOptions } from '../../options/stored.ts';
import { helpWithDefault, type NamedOption, type OptionName } from '../../options/table.ts';
import { TEMPLATE_DEFAULTS } from '../../template/defaults.ts';
import { resolveImage, STOCK_IMAGES } from '../../template/image.ts';
import { withDeadline } from '../../support/waiting.ts';
import { addOptionFlags, type Subcommand } from '../invocation.ts';
import { printJson } from '../output.ts';
import { openBoard } from '../progress.ts';

/** The options that shape a template, each with what it means for one. */
const SHAPING: Partial<Record<OptionName, string>> = {
  'resource-pool': "Pool to put the template in; the token's own when unset",
  node: 'Node to make it on; the first one online when unset',
  storage: 'Storage for its disk; found when unset',
  'vmid-range': 'VMIDs to choose from, such as 9000-9099',
  'iso-storage': 'Storage with "import" content, which holds the image meanwhile; found when unset',
  'processor-cores': `Number of cores (default: ${TEMPLATE_DEFAULTS.cores})`,
  'cpu-type': `CPU model (default: ${TEMPLATE_DEFAULTS.cpuType})`,
  memory: `Memory in MiB, or with a unit (default: ${TEMPLATE_DEFAULTS.memoryGiB}G)`,
  'disk-size': `Size to grow the disk to; a machine can only grow it further (default: ${TEMPLATE_DEFAULTS.diskGiB}G)`,
  tags: 'Tags, comma-separated',
  bridge: 'Bridge or SDN VNet; the first usable one when unset',
  vlan: 'VLAN tag',
  mtu: "MTU, or 1 for the bridge's",
  firewall: "Turn on Proxmox's firewall for the NIC",
};

function isWanted({ group, name }: NamedOption): boolean {
  return group === 'Connection' || name in SHAPING || name === 'timeout';
}

export const template: Subcommand = {
  declare: (program) =>
    addOptionFlags(
      program
        .command('template')
        .description('Make a template from a cloud image (template create)')
        .command('create')
        .description('Make a template from a cloud image, verifying its checksum')
        .argument('<image>', `${Object.keys(STOCK_IMAGES).join(', ')}, a URL or a local file`)
        .option('--name <name>', "The template's name; the image's when unset")
        .option(
          '--checksum <sum>',
          "The image's SHA-256 or SHA-512; for a URL, read from the list beside it when unset",
        )
        .option('--json', 'Print the result as JSON'),
      isWanted,
      (option) => SHAPING[option.name] ?? helpWithDefault(option),
    ),

  async run(command, invocation) {
    const { optionsFor, signal, json } = invocation;
    const flags = command.opts();
    const settings = parseOptions(pickOptions(optionsFor(), isWanted), 'connect');
    const image = await withDeadline(settings.timeout, signal, (deadline) =>
      resolveImage(command.args[0] ?? '', flags.checksum, deadline),
    );
    const name: string = flags.name ?? image.name;
    const { createTemplate } = await import('../../template/create-template.ts');
    const board = await openBoard([name], invocation);
    const made = await createTemplate(image, name, settings, {
      signal,
      onProgress: board.narrator(name),
    }).finally(() => board.close());
    console.error(`${name}: Template ${made.vmid} on ${made.node} is ready`);
    if (json) printJson(made);
    else {
      // A name of digits alone would be taken for a VMID.
      const choice = /^\d+$/.test(name) ? made.vmid : name;
      console.log(`Make machines from it with: pve-provision create --template ${choice} NAME`);
    }
    return 0;
  },
};
