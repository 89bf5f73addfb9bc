import { basename } from 'node:path';
import { badInput, messageOf } from '../../support/errors.ts';
import { fileDigest, fileStart } from '../../support/files.ts';
import type { Subcommand } from '../invocation.ts';
import { nodeDriver } from '../node-driver.ts';
import { printDocument } from '../output.ts';

/** Rancher names a bare executable after its URL, cut at the first of these characters. */
const NAMED_PVE = /^docker-machine-driver-pve(?:[-_.]|$)|\.(?:tar\.gz|tgz|tar|zip)$/;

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
    if (!/^https?:\/\//i.test(typed.trim()) || !URL.canParse(typed)) {
      throw badInput('--url: expected an http:// or https:// address');
    }
    const url = new URL(typed);
    if (!NAMED_PVE.test(basename(url.pathname))) {
      throw badInput(
        '--url: Rancher names the driver after the file, so it must be docker-machine-driver-pve or a release archive',
      );
    }
    const manifest = nodeDriver({ url: url.href, host: url.hostname, checksum: await checksumOf(binary) });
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
