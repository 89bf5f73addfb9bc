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

export async function readOwnUserData(content: string, sshUser: string): Promise<OwnUserData> {
  const text = content.trimStart();
  if (/^#cloud-config(?![\w-])/i.test(text)) {
    // The untrimmed text, so that line numbers are the file's.
    return { type: 'text/cloud-config', text, configs: [parseCloudConfig(content, OPTION)] };
  }
  if (text.startsWith('#!')) return { type: 'text/x-shellscript', text, configs: [] };
  if (/^##\s*template:\s*jinja\b/i.test(text)) {
    refuseTemplatedUser(text, sshUser);
    return { type: 'text/jinja2', text: text.replace(/^.*/, '## template: jinja'), configs: [] };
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
  const { attachments, text } = await PostalMime.parse(message, {
    attachmentEncoding: 'utf8',
    maxNestingDepth: 8,
  }).catch(() =>
    Promise.reject(badInput(`${OPTION}: the multipart document is nested deeper than the limit of 8 levels`)),
  );
  if (attachments.length === 0 && !text)
    throw badInput(`${OPTION}: the multipart document has no parts; check its boundary`);
  return attachments.flatMap(({ mimeType, filename, content }, index) => {
    if (mimeType === 'text/jinja2') refuseTemplatedUser(String(content), sshUser);
    return mimeType === 'text/cloud-config'
      ? [parseCloudConfig(String(content), `${OPTION}, part ${filename ?? index + 1}`)]
      : [];
  });
}

/** cloud-init takes each key of a user from one entry only, and an entry not yet rendered cannot be joined to ours. */
function refuseTemplatedUser(template: string, sshUser: string): void {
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
