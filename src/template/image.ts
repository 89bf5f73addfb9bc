// Where a cloud image comes from, and what its checksum must be.
import { existsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { unescape } from 'node:querystring';
import { absolutePath } from '../options/file-values.ts';
import type { Checksum } from '../proxmox/storage.ts';
import { badInput, messageOf } from '../support/errors.ts';
import { fileDigest, fileStart } from '../support/files.ts';
import { abortable, withDeadline } from '../support/waiting.ts';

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
const SUMS_TIMEOUT_MS = 30_000;
const LARGEST_SUMS_BYTES = 2 ** 20;

export async function resolveImage(
  source: string,
  typedChecksum: string | undefined,
  signal: AbortSignal,
): Promise<Image> {
  const expected = typedChecksum === undefined ? undefined : parseChecksum(typedChecksum);
  const shortName = Object.keys(STOCK_IMAGES).find((name) => name === source.trim().toLowerCase());
  const location = STOCK_IMAGES[shortName ?? ''] ?? source.trim();
  const url = /^https?:\/\//i.test(location) && URL.canParse(location) ? new URL(location) : undefined;
  if (url?.username || url?.password)
    throw badInput(
      "the image's URL holds a login, which Proxmox would log; download the image, and give the file",
    );
  const fileName = basename(url?.pathname ?? location);
  if (PACKED.test(fileName))
    throw badInput(`${fileName} is not a plain disk image; give a qcow2, raw or vmdk cloud image, unpacked`);
  const name =
    shortName ??
    fileName
      .replace(/\.\w+$/, '')
      .replace(/[^a-z0-9.]+/gi, '-')
      .slice(0, 63)
      .replace(/^\W+|\W+$/g, '');
  if (!url) return { name, fileName, ...(await inspectFile(absolutePath(location), expected, signal)) };
  // Ubuntu names its qcow2 images .img.
  const format = /\.raw$/i.test(fileName) ? 'raw' : /\.vmdk$/i.test(fileName) ? 'vmdk' : 'qcow2';
  return {
    name,
    fileName,
    format,
    url: url.href,
    checksum: expected ?? (await publishedChecksum(url, fileName, signal)),
  };
}

function parseChecksum(text: string): Checksum {
  const [, digest] =
    /^(?:sha-?(?:256|512)[:=])?([0-9a-f]{64}|[0-9a-f]{128})$/.exec(text.trim().toLowerCase()) ?? [];
  if (!digest) throw badInput('checksum: expected a SHA-256 or SHA-512 sum in hexadecimal');
  return { algorithm: digest.length === 64 ? 'sha256' : 'sha512', digest };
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
  if (expected && digest !== expected.digest)
    throw badInput(`${path} has the ${algorithm} sum ${digest}, not the given checksum`);

  const start = await fileStart(path, 512);
  const format = start.startsWith('QFI')
    ? 'qcow2'
    : start.startsWith('KDMV')
      ? 'vmdk'
      : start.endsWith('\x55\xaa')
        ? 'raw'
        : undefined;
  if (!format) throw badInput(`${path} is not a qcow2, vmdk or partitioned raw disk image`);
  return { path, size: statSync(path).size, format, checksum: { algorithm, digest } };
}

/** Distributions publish a list of sums beside their images. */
async function publishedChecksum(url: URL, fileName: string, signal: AbortSignal): Promise<Checksum> {
  const tried: string[] = [];
  for (const list of ['SHA512SUMS', 'SHA256SUMS']) {
    try {
      const text = await fetchList(new URL(list, url), signal);
      const lines = text.split('\n').map((line) => line.trim().split(/\s+\*?(?:\.\/)?/));
      const [digest] = lines.find(([, listed]) => listed === unescape(fileName)) ?? [];
      if (digest) return parseChecksum(digest);
      tried.push(`${list}: does not list it`);
    } catch (error) {
      signal.throwIfAborted();
      tried.push(`${list}: ${messageOf((error as Error).cause ?? error)}`);
    }
  }
  throw badInput(
    `no checksum for ${fileName} is published beside it (${tried.join('; ')}); give one with --checksum`,
  );
}

/** Not through axios, which is bundled without its redirects; mirrors depend on them. */
function fetchList(url: URL, parent: AbortSignal): Promise<string> {
  return withDeadline(SUMS_TIMEOUT_MS, parent, async (signal) => {
    const { ok, status, body } = await fetch(url, { signal });
    if (!ok) throw new Error(`status ${status}`);
    let text = '';
    for await (const part of body?.pipeThrough(new TextDecoderStream()) ?? []) {
      if ((text += part).length > LARGEST_SUMS_BYTES) throw new Error('larger than the limit of 1 MiB');
    }
    return text;
  });
}
