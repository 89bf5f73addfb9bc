import { randomUUID } from 'node:crypto';

/** A multipart document of [type, body] parts. Without a type, the body brings its own headers. */
export function mime(...parts: [type: string | undefined, body: string][]) {
  const boundary = randomUUID();
  const sections = parts.map(
    ([type, body]) => `--${boundary}\n${type ? `Content-Type: ${type}\n\n` : ''}${body}\n`,
  );
  return `Content-Type: multipart/mixed; boundary="${boundary}"\n\n${sections.join('')}--${boundary}--\n`;
}
