// What an image's checksum must be: as the user typed it, or as it is published.
import { unescape } from 'node:querystring';
import type { Checksum } from '../proxmox/storage.ts';
import { badInput, messageOf } from '../support/errors.ts';
import { withDeadline } from '../support/waiting.ts';

const SUMS_TIMEOUT_MS = 30_000;
const LARGEST_SUMS_BYTES = 2 ** 20;

export function parseChecksum(text: string): Checksum {
  const [, digest] =
    /^(?:sha-?(?:256|512)[:=])?([0-9a-f]{64}|[0-9a-f]{128})$/.exec(text.trim().toLowerCase()) ?? [];
  if (!digest) throw badInput('checksum: expected a SHA-256 or SHA-512 sum in hexadecimal');
  return { algorithm: digest.length === 64 ? 'sha256' : 'sha512', digest };
}

/** Distributions publish a list of sums beside their images. */
export async function publishedChecksum(url: URL, fileName: string, signal: AbortSignal): Promise<Checksum> {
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
