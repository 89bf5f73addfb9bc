export interface Part {
  /** Names are in lower case. */
  headers: Record<string, string>;
  body: string;
}

function parseEntity(text: string): Part {
  const [, head, body] = /^([^]*?)(?:^|\r?\n)\r?\n([^]*)$/.exec(text) ?? ['', text, ''];
  const lines = head.replaceAll(/\r?\n[ \t]+/g, ' ').split(/\r?\n/);
  const fields = lines.map((line) => /^([^:]+):\s*(.*)$/.exec(line)).filter((field) => field !== null);
  return { headers: Object.fromEntries(fields.map(([, name, value]) => [name.toLowerCase(), value])), body };
}

function flatten({ headers, body }: Part): Part[] {
  const [, quoted, bare] =
    /^multipart\/.*boundary=(?:"([^"]+)"|([^;\s]+))/i.exec(headers['content-type'] ?? '') ?? [];
  const boundary = quoted ?? bare;
  if (boundary === undefined) {
    const encoded = headers['content-transfer-encoding']?.toLowerCase() === 'base64';
    return [{ headers, body: encoded ? Buffer.from(body, 'base64').toString() : body }];
  }
  const sections = `\n${body}`.split(`\n--${boundary}`).slice(1);
  const parts = sections.filter((section) => !section.startsWith('--'));
  return parts.flatMap((section) =>
    flatten(parseEntity(section.replace(/^[ \t]*\r?\n/, '').replace(/\r$/, ''))),
  );
}

/** The decoded leaves of user-data, in order. Like cloud-init, it looks for MIME in the first 4 KiB. */
export function partsOf(userData: string): Part[] {
  return /mime-version:/i.test(userData.slice(0, 4096))
    ? flatten(parseEntity(userData))
    : [{ headers: {}, body: userData }];
}
