// The user's own user-data: what kind it is, and whether cloud-init will take it.
import { badInput } from '../support/errors.ts';
import { parseCloudConfig, type CloudConfig } from './cloud-config.ts';

export interface OwnUserData {
  /** A multipart document carries its own headers. */
  type: 'text/cloud-config' | 'text/x-shellscript' | 'text/jinja2' | 'multipart';
  text: string;
  /** Its cloud-config, as far as that can be known before the guest renders it. */
  configs: CloudConfig[];
}

const OPTION = 'cloud-config';
const HEADER_AFTER_COMMENTS = /^(?:(?:#.*|--- *)?\n){1,100}#cloud-config(?![\w-])/i;
/** The MIME types that cloud-init does not trust. */
const KIND_BY_HEADER = ['text/x-not-multipart', 'text/x-shellscript'];

function kindOf(text: string): OwnUserData['type'] | undefined {
  if (/^#cloud-config(?![\w-])/i.test(text)) return 'text/cloud-config';
  if (text.startsWith('#!')) return 'text/x-shellscript';
  return /^##\s*template:\s*jinja\b/i.test(text) ? 'text/jinja2' : undefined;
}

export async function readOwnUserData(content: string, sshUser: string): Promise<OwnUserData> {
  const text = content.trimStart();
  // We declare the part's type, so the header may follow a licence or YAML's `---`.
  const type = kindOf(text) ?? (HEADER_AFTER_COMMENTS.test(text) ? 'text/cloud-config' : undefined);
  // The untrimmed text, so that line numbers are the file's.
  if (type === 'text/cloud-config') return { type, text, configs: [parseCloudConfig(content, OPTION)] };
  if (type === 'text/x-shellscript') return { type, text, configs: [] };
  if (type === 'text/jinja2') {
    refuseTemplatedUser(text, sshUser);
    return { type, text: text.replace(/^.*/, '## template: jinja'), configs: [] };
  }
  const message = text.replace(/^From .*\n/, '');
  if (/^(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?content-type:\s*multipart\//i.test(message)) {
    return { type: 'multipart', text: message, configs: await configsInMultipart(message, sshUser) };
  }
  const line = content.slice(0, content.length - text.length).split('\n').length;
  throw badInput(
    `${OPTION}, line ${line}: the header is missing. User-data is UTF-8 text that starts with "#cloud-config", ` +
      '"#!" (a script), "## template: jinja" or "Content-Type: multipart/mixed"',
  );
}

async function configsInMultipart(message: string, sshUser: string): Promise<CloudConfig[]> {
  const { default: PostalMime } = await import('postal-mime');
  // The parser would join plain parts into one text, where cloud-init tells each one's kind by its header.
  const apart = message.replace(/^(content-type:\s*)text\/plain\b/gim, `$1${KIND_BY_HEADER[0]}`);
  const { attachments, text } = await PostalMime.parse(apart, {
    attachmentEncoding: 'utf8',
    maxNestingDepth: 8,
  }).catch(() =>
    Promise.reject(badInput(`${OPTION}: the multipart document is nested deeper than the limit of 8 levels`)),
  );
  if (attachments.length === 0 && !text) {
    throw badInput(`${OPTION}: the multipart document has no parts; check its boundary`);
  }
  return attachments.flatMap(({ mimeType, filename, content }, index) => {
    const part = String(content);
    const type = KIND_BY_HEADER.includes(mimeType) ? kindOf(part.trimStart()) : mimeType;
    if (type === 'text/jinja2') refuseTemplatedUser(part, sshUser);
    return type === 'text/cloud-config'
      ? [parseCloudConfig(part, `${OPTION}, part ${filename ?? index + 1}`)]
      : [];
  });
}

/** cloud-init takes each key of a user from one entry only, and an entry not yet rendered cannot be joined to ours. */
function refuseTemplatedUser(template: string, sshUser: string): void {
  if (/^users:[ \t]*["'\w]/m.test(template)) {
    throw badInput(`${OPTION}: in a Jinja template, users must be a list`);
  }
  const entry = new RegExp(
    String.raw`\bname:\s*["']?${sshUser.replaceAll('.', '\\.')}["']?\s*(?:[,}#]|$)`,
    'm',
  );
  if (entry.test(/^users:.*(?:\n(?![a-z]).*)*/m.exec(template)?.[0] ?? '')) {
    throw badInput(
      `${OPTION}: a Jinja template cannot define the user "${sshUser}", which is ssh-user; rename one of them`,
    );
  }
}
