import { basename } from 'node:path';
import { OPTIONS, type NamedOption } from '../../options/table.ts';
import { badInput, messageOf } from '../../support/errors.ts';
import { fileDigest, fileStart } from '../../support/files.ts';
import type { Subcommand } from '../invocation.ts';
import { printDocument } from '../output.ts';

/** Rancher names a bare executable after its URL, cut at the first of these characters. */
const NAMED_PVE = /^docker-machine-driver-pve(?:[-_.]|$)|\.(?:tar\.gz|tgz|tar|zip)$/;

export function nodeDriverAnnotations(): Record<string, string> {
  const isCredential = ({ group, secret }: NamedOption): boolean => group === 'Connection' || Boolean(secret);
  const fields = (wanted: (option: NamedOption) => unknown): string[] =>
    OPTIONS.filter(wanted).map(({ field }) => field);
  return {
    publicCredentialFields: fields((option) => isCredential(option) && !option.secret).join(','),
    privateCredentialFields: fields(({ secret }) => secret).join(','),
    // A token or a password will do, so neither can be demanded.
    optionalCredentialFields: fields((option) => isCredential(option) && option.name !== 'url').join(','),
    passwordFields: fields(({ secret }) => secret).join(','),
    'nodedriver.cattle.io/file-to-field-aliases': fields(
      (option) => option.file && !option.kind && !isCredential(option),
    )
      .map((field) => `${field}:${field}`)
      .join(','),
  };
}

export const rancherManifest: Subcommand = {
  declare: (program) =>
    program
      .command('rancher-manifest')
      .description('Print the NodeDriver that installs this driver in Rancher')
      .requiredOption('--url <url>', 'Where Rancher will download the release executable or its archive')
      .requiredOption('--binary <file>', 'A copy of that same file, for its checksum')
      .option('--json', 'Print JSON instead of YAML'),

  async run(command, { json }) {
    const { url: typed, binary } = command.opts<{ url: string; binary: string }>();
    if (!/^https?:\/\//i.test(typed.trim()) || !URL.canParse(typed))
      throw badInput('--url: expected an http:// or https:// address');
    const url = new URL(typed);
    if (!NAMED_PVE.test(basename(url.pathname))) {
      throw badInput(
        '--url: Rancher names the driver after the file, so it must be docker-machine-driver-pve or a release archive',
      );
    }
    const manifest = {
      apiVersion: 'management.cattle.io/v3',
      kind: 'NodeDriver',
      metadata: { name: 'pve', annotations: nodeDriverAnnotations() },
      spec: {
        displayName: 'pve',
        description: 'Machines on Proxmox VE',
        url: url.href,
        checksum: await checksumOf(binary),
        whitelistDomains: [url.hostname],
        active: true,
        addCloudCredential: true,
        builtin: false,
      },
    };
    await printDocument(manifest, json);
    return 0;
  },
};

async function checksumOf(path: string): Promise<string> {
  try {
    if (!(await fileStart(path, 2)).startsWith('#!')) return await fileDigest(path, 'sha256');
    throw new Error('it is a script, which Rancher refuses; use the executable from "npm run build:release"');
  } catch (error) {
    throw badInput(`--binary: ${messageOf(error)}`);
  }
}
