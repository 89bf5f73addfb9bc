import { createHash, randomBytes } from 'node:crypto';
import {
  closeSync,
  createReadStream,
  linkSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';

const CHUNK_BYTES = 64 * 1024;

/** Reads a text file, or a pipe, without trusting its stated size. */
export function readText(path: string, limitBytes: number, decoding?: { fatal: boolean }): string {
  const file = openSync(path, 'r');
  try {
    const chunks: Buffer[] = [];
    for (let total = 0; total <= limitBytes;) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const length = readSync(file, chunk);
      if (length === 0) return new TextDecoder('utf-8', decoding).decode(Buffer.concat(chunks));
      chunks.push(chunk.subarray(0, length));
      total += length;
    }
    throw new Error(`it is larger than the limit of ${limitBytes / 2 ** 20} MiB`);
  } finally {
    closeSync(file);
  }
}

export async function fileDigest(path: string, algorithm: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash(algorithm);
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 16 * CHUNK_BYTES })) {
    hash.update(chunk);
  }
  return hash.digest('hex');
}

/** The first bytes, a character each, by which a file's format is known. */
export async function fileStart(path: string, length: number): Promise<string> {
  return (await createReadStream(path, { end: length - 1, encoding: 'latin1' }).toArray()).join('');
}

/** Readers see the old content or the new, never a part, and only the owner can read either. */
export function writePrivateFile(
  path: string,
  content: string,
  { mustBeNew = false }: { mustBeNew?: boolean } = {},
): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomBytes(4).toString('hex')}.tmp`;
  writeFileSync(draft, content, { mode: 0o600, flag: 'wx' });
  try {
    // Unlike renaming, linking fails when the name is taken.
    if (mustBeNew) linkSync(draft, path);
    else renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}
