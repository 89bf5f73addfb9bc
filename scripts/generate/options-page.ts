import { LARGEST_VALUE_BYTES } from '../../src/options/file-values.ts';
import { OPTION_GROUPS, OPTIONS, type NamedOption, type OptionName } from '../../src/options/table.ts';
import { MOST_ITEMS } from '../../src/options/values.ts';

// prettier-ignore
const OF_STELLATARUM: OptionName[] = [
  'url', 'token-id', 'token-secret', 'insecure-tls', 'template', 'resource-pool', 'full-clone', 'iso-device',
  'processor-sockets', 'processor-cores', 'memory', 'memory-balloon', 'tags', 'network-interface', 'ssh-user',
  'ssh-port',
];

const INTRODUCTION = `# Options

<!-- Written by "npm run generate" from src/options/table.ts. -->

Every way in takes the same options. Only \`url\`, a token (or a user and password) and \`template\` are required.

| Where | Form |
|-|-|
| docker-machine | \`--pve-disk-size 40G\` |
| \`pve-provision\` | \`--disk-size 40G\` |
| Config file | \`disk-size: 40G\` |
| Environment | \`PVE_DISK_SIZE=40G\` |
| Rancher | \`diskSize: 40G\` |
| Library | \`{ 'disk-size': '40G' }\` |

† marks the options of Stellatarum's \`pve\` driver, whose values mean the same here.`;

const VALUE_FORMS = `## Values

| Kind | Forms |
|-|-|
| Switch | The bare flag; elsewhere \`true\`, \`yes\`, \`on\` or \`1\`, and \`false\`, \`no\`, \`off\` or \`0\`. docker-machine reads only \`true\`, \`false\`, \`1\` and \`0\` from the environment. \`pve-provision\` also has \`--no-NAME\` |
| Size | \`512M\`, \`4G\`, \`1.5T\`. Units are binary however they are spelled (\`G\`, \`GB\`, \`GiB\`). A bare number is MiB for memory and GiB for disks |
| Time | Seconds, or \`90s\`, \`15m\`, \`1h30m\`; at most 24 hours |
| File | A path, which may start with \`~/\`, or the content itself |
| Comma-separated | One value with commas between its items. A config file or the library may give a list instead |
| Repeatable | Repeat the flag, or give a list in a config file or the library |

An empty value counts as unset, and so does 0 for a number where 0 has no meaning.

In the environment, the items of a repeatable option are separated by semicolons or line ends, because an item may hold commas:

\`\`\`sh
PVE_EXTRA_DISK='size=100G,storage=fast;size=20G'
PVE_VM_CONFIG='boot=order=scsi0;net0;numa=1' # two items: a semicolon separates only before key=
\`\`\`

## Limits

| What | Limit |
|-|-|
| A plain value | 8192 characters |
| A file's content, or a config file | ${LARGEST_VALUE_BYTES / 2 ** 20} MiB |
| Items of a repeatable or comma-separated option | ${MOST_ITEMS} |
| Nesting in YAML | 64 levels |
| A machine's name | 63 letters, digits, dots and inner hyphens |`;

const code = (text?: string) => (text ? `\`${text}\`` : '');

function row({ name, envVar, kind, help, default: fallback }: NamedOption) {
  const traits = [kind === 'bool' && 'Switch.', kind === 'list' && 'Repeatable.'];
  const cells = [
    `${code(`--${name}`)}${OF_STELLATARUM.includes(name) ? ' †' : ''}<br>${code(`--pve-${name}`)}`,
    code(envVar),
    code(fallback),
    // As code, an example address does not become a link.
    [`${help.replace(/https?:\/\/[\w:]*/g, code).replaceAll('|', '\\|')}.`, ...traits]
      .filter(Boolean)
      .join(' '),
  ];
  return `| ${cells.join(' | ')} |`;
}

export function optionsPage() {
  const sections = Object.keys(OPTION_GROUPS).map((title) =>
    [
      `## ${title}\n`,
      '| Flags | Variable | Default | Meaning |\n|-|-|-|-|',
      ...OPTIONS.filter(({ group }) => group === title).map(row),
    ].join('\n'),
  );
  return [INTRODUCTION, ...sections, VALUE_FORMS].join('\n\n');
}
