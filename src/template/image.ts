// Where a cloud image comes from, and what format it has.
import { existsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { absolutePath } from '../options/file-values.ts';
import type { Checksum } from '../proxmox/storage.ts';
import { badInput } from '../support/errors.ts';
import { fileDigest, fileStart } from '../support/files.ts';
import { abortable } from '../support/waiting.ts';
import { parseChecksum, publishedChecksum } from './checksum.ts';

export const STOCK_IMAGES: Record<string, string> = {
  'debian-12': 'https://cloud.debian.org/images/cloud/bookworm/latest/debian-12-genericcloud-amd64.qcow2',
  'debian-13': 'https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2',
  'ubuntu-22.04':
    'https://cloud-images.ubuntu.com/releases/jammy/release/ubuntu-22.04-server-cloudimg-amd64.img',
  'ubuntu-24.04':
    'https://cloud-images.ubuntu.com/releases/noble/release/ubuntu-24.04-server-cloudimg-amd64.img',
};

export type Image = {
  name: string;
  fileName: string;
  format: 'qcow2' | 'vmdk' | 'raw';
  checksum: Checksum;
} & ({ url: string } | { path: string; size: number });

const PACKED = /\.(?:xz|gz|bz2|zst|zip|tar|tgz|ova|iso)$/i;

export async function resolveImage(
  source: string,
  typedChecksum: string | undefined,
  signal: AbortSignal,
): Promise<Image> {
  const expected = typedChecksum === undefined ? undefined : parseChecksum(typedChecksum);
  const shortName = Object.keys(STOCK_IMAGES).find((name) => name === source.trim().toLowerCase());
  const location = STOCK_IMAGES[shortName ?? ''] ?? source.trim();
  const url = /^https?:\/\//i.test(location) && URL.canParse(location) ? new URL(location) : undefined;
  if (url?.username || url?.password) {
    throw badInput(
      "the image's URL holds a login, which Proxmox would log; download the image, and give the file",
    );
  }
  const fileName = basename(url?.pathname ?? location);
  if (PACKED.test(fileName)) {
    throw badInput(`${fileName} is not a plain disk image; give a qcow2, raw or vmdk cloud image, unpacked`);
  }
  const name =
    shortName ??
    fileName
      .replace(/\.\w+$/, '')
      .replace(/[^a-z0-9.]+/gi, '-')
      .slice(0, 63)
      .replace(/^\W+|\W+$/g, '');
  if (!url) return { name, fileName, ...(await inspectFile(absolutePath(location), expected, signal)) };
  const format = formatByName(fileName);
  return {
    name,
    fileName,
    format,
    url: url.href,
    checksum: expected ?? (await publishedChecksum(url, fileName, signal)),
  };
}

function formatByName(fileName: string): Image['format'] {
  if (/\.raw$/i.test(fileName)) return 'raw';
  if (/\.vmdk$/i.test(fileName)) return 'vmdk';
  // Ubuntu names its qcow2 images .img.
  return 'qcow2';
}

function formatByContent(firstSector: string): Image['format'] | undefined {
  if (firstSector.startsWith('QFI')) return 'qcow2';
  if (firstSector.startsWith('KDMV')) return 'vmdk';
  return firstSector.endsWith('\x55\xaa') ? 'raw' : undefined;
}

async function inspectFile(
  path: string,
  expected: Checksum | undefined,
  signal: AbortSignal,
): Promise<Pick<Image, 'format' | 'checksum'> & { path: string; size: number }> {
  if (!existsSync(path) || !statSync(path).isFile()) {
    throw badInput(`${path} is not a file, a URL or one of ${Object.keys(STOCK_IMAGES).join(', ')}`);
  }
  const algorithm = expected?.algorithm ?? 'sha256';
  const digest = await abortable(fileDigest(path, algorithm, signal), signal);
  if (expected && digest !== expected.digest) {
    throw badInput(`${path} has the ${algorithm} sum ${digest}, not the given checksum`);
  }

  const format = formatByContent(await fileStart(path, 512));
  if (!format) throw badInput(`${path} is not a qcow2, vmdk or partitioned raw disk image`);
  return { path, size: statSync(path).size, format, checksum: { algorithm, digest } };
}
