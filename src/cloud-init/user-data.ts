// The user's part goes to the guest untouched. Ours follow it: defaults that yield to it, then patches that
// add what must survive it.
import { randomBytes } from 'node:crypto';
import { firstBootCommand, type FirstBoot } from './first-boot.ts';
import type { OwnUserData } from './own-user-data.ts';

interface UserDataInput {
  own?: OwnUserData;
  sshUser: string;
  authorizedKeys: readonly string[];
  hostKey: { privateKey: string; publicKey: string };
  firstBoot: FirstBoot;
}

export interface Part {
  type: string;
  text: string;
  mergeType?: string;
}

const PASSWORDLESS_SUDO = 'ALL=(ALL) NOPASSWD:ALL';
/** cloud-init renames this only after merging a user's entries, and it then replaces the other spelling. */
const OLD_KEYS_NAME = 'ssh-authorized-keys';

export function userDataParts(input: UserDataInput): Part[] {
  const defaults = {
    // Without a `users` key, user-data means the image's own user, whom its keys and password are for.
    users: input.own ? ['default'] : [],
    bootcmd: [],
    ssh_keys: {},
    preserve_hostname: false,
    manage_etc_hosts: 'localhost',
  };
  return [
    ...(input.own ? [input.own] : []),
    {
      type: 'text/cloud-config',
      mergeType: 'dict(no_replace)+list()+str()',
      text: `#cloud-config\n${json(defaults)}`,
    },
    // A patch fails as a whole, so what a Jinja template makes of one key must not cost the others.
    ...patches(input).map((patch) => ({
      type: 'text/cloud-config-jsonp',
      text: `#cloud-config-jsonp\n${json(patch)}`,
    })),
  ];
}

function patches(input: UserDataInput): object[][] {
  const add = (path: string, value: unknown): object => ({ op: 'add', path, value });
  const theirs = (key: string): unknown => input.own?.configs.findLast((config) => key in config)?.[key];
  // Ours goes first: in `bootcmd` the last command's status counts, and in `users` the first entry's keys.
  const prepend = (key: string, item: unknown): object => {
    const value = theirs(key);
    if (value === undefined || Array.isArray(value)) return add(`/${key}/0`, item);
    return add(`/${key}`, [item, ...asList(value)]);
  };
  const user = ourUser(input);
  // In cloud-init 22, `user` outranks every entry of `users`.
  const outranking = isNamed(theirs('user'), input.sshUser) ? Object.entries(user) : [];
  return [
    [prepend('users', user), ...outranking.map(([key, value]) => add(`/user/${key}`, value))],
    [prepend('bootcmd', firstBootCommand(input.firstBoot))],
    [
      ...(theirs('ssh_keys') === null ? [add('/ssh_keys', {})] : []),
      add('/ssh_keys/ed25519_private', input.hostKey.privateKey),
      add('/ssh_keys/ed25519_public', input.hostKey.publicKey),
    ],
  ];
}

/** `users` may also be a text of names, or a mapping from names to their settings or to a switch. */
function asList(users: unknown): unknown[] {
  if (typeof users !== 'object' || !users || Array.isArray(users)) return [users ?? []].flat();
  return Object.entries(users).flatMap(([name, user]) => {
    if (!user) return [];
    return typeof user === 'object' ? { ...user, name } : name;
  });
}

function isNamed(entry: unknown, name: string): entry is Record<string, unknown> {
  return (entry as { name?: unknown } | null | undefined)?.name === name;
}

/** If the user describes the same account, the two keys that ours takes over carry their values too. */
function ourUser({ own, sshUser, authorizedKeys }: UserDataInput): object {
  const entries = (own?.configs ?? [])
    .flatMap((config) => [...asList(config.users), config.user])
    .filter((entry) => isNamed(entry, sshUser));
  const theirs = (key: string): unknown[] => entries.flatMap((entry) => entry[key]).filter(Boolean);
  const rules = theirs('sudo').filter((rule) => rule !== PASSWORDLESS_SUDO);
  const keys = [...authorizedKeys, ...theirs('ssh_authorized_keys'), ...theirs(OLD_KEYS_NAME)];
  return {
    name: sshUser,
    ...(theirs('shell').length === 0 && { shell: '/bin/bash' }),
    // The schema of cloud-init 22 knows no list here.
    sudo: rules.length > 0 ? [...rules, PASSWORDLESS_SUDO] : PASSWORDLESS_SUDO,
    ssh_authorized_keys: keys,
    ...(entries.some((entry) => OLD_KEYS_NAME in entry) && { [OLD_KEYS_NAME]: keys }),
  };
}

function json(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

export function multipart(parts: readonly Part[]): string {
  const boundary = `pve-${randomBytes(16).toString('hex')}`;
  const body = parts.map(
    (part) => `--${boundary}\n${part.type === 'multipart' ? part.text : encodePart(part)}\n`,
  );
  return `Content-Type: multipart/mixed; boundary="${boundary}"\nMIME-Version: 1.0\n\n${body.join('')}--${boundary}--\n`;
}

function encodePart({ type, text, mergeType }: Part): string {
  return [
    `Content-Type: ${type}; charset="utf-8"`,
    'Content-Transfer-Encoding: base64',
    ...(mergeType ? [`Merge-Type: ${mergeType}`] : []),
    '',
    Buffer.from(text)
      .toString('base64')
      .replace(/.{76}(?!$)/g, '$&\n'),
  ].join('\n');
}
