import { X509Certificate } from 'node:crypto';
import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { messageOf } from '../support/errors.ts';
import { readText } from '../support/files.ts';

export const LARGEST_VALUE_BYTES = 2 ** 20;

/** Config files and environment variables have no shell to expand `~` for them. */
export function absolutePath(value: string): string {
  return resolve(value.replace(/^~(?=\/)/, homedir));
}

/** Tells a file's content, which Rancher sends inline, from its path. */
export function isInline(value: string): boolean {
  return /\n|^[#{]|: |-----BEGIN |(?:^|\s)(?:ssh|ecdsa|sk)-\S+\s+AAAA/.test(value.trim());
}

/** Options are parsed for each group and each machine, but a pipe, as in `<(command)`, can be read only once. */
const pipeContents = new Map<string, string>();

function readOptionFile(path: string): string {
  const content = pipeContents.get(path) ?? readText(path, LARGEST_VALUE_BYTES, { fatal: true });
  if (!pipeContents.has(path) && !statSync(path).isFile()) pipeContents.set(path, content);
  return content;
}

export function textOrFile(value: string): string {
  try {
    const content = isInline(value) ? value : readOptionFile(absolutePath(value));
    // Beside line feeds, a lone carriage return is part of the content.
    return content.replaceAll(content.includes('\n') ? '\r\n' : '\r', '\n');
  } catch (error) {
    // The system's message repeats the path, and a secret pasted by mistake would be that path.
    throw new Error(
      `cannot read that file: ${messageOf(error).replace(/(?:, \w+|\. Received) ['"`][^]*$/, '')}`,
    );
  }
}

/** One-line form fields turn a PEM block's line ends into spaces or `\n`; this puts them back. */
function pemBlocks(content: string, label: string): string[] {
  const blocks = content.matchAll(
    new RegExp(`(-----BEGIN ${label}-----)([^-]*)(-----END ${label}-----)`, 'g'),
  );
  return [...blocks].map(([, begin, body = '', end]) =>
    [begin, ...(body.replace(/\\[rn]|\s/g, '').match(/.{1,64}/g) ?? []), `${end}\n`].join('\n'),
  );
}

export function certificates(value: string): string {
  const blocks = pemBlocks(textOrFile(value), 'CERTIFICATE');
  if (blocks.length === 0) {
    throw new Error('expected a certificate in PEM form (-----BEGIN CERTIFICATE-----)');
  }
  try {
    return blocks.map((block) => new X509Certificate(block).toString()).join('');
  } catch {
    throw new Error('the certificate is damaged; copy it again, whole');
  }
}

export function privateKey(value: string): string {
  const [key] = pemBlocks(textOrFile(value), '[A-Z ]*PRIVATE KEY');
  if (!key) throw new Error('expected a private SSH key without a passphrase');
  return key;
}

export function publicKeys(value: string): string[] {
  const lines = textOrFile(value)
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith('#'));
  if (
    lines.length === 0 ||
    !lines.every((line) => /(?:^|\s)(?:ssh|ecdsa|sk)-\S+\s+AAAA[\w+/=]+(?:\s|$)/.test(line))
  ) {
    throw new Error('expected public keys, one a line, such as "ssh-ed25519 AAAA…" (the .pub file)');
  }
  return lines;
}
