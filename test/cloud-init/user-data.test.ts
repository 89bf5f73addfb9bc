import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readOwnUserData } from '../../src/cloud-init/own-user-data.ts';
import { multipart, userDataParts } from '../../src/cloud-init/user-data.ts';
import { partsOf } from '../simulator/guests/mime.ts';
import { accountsOf, readUserData } from '../simulator/guests/user-data.ts';
import { mime } from '../support/seed-texts.ts';

const OUR_KEY = 'ssh-ed25519 AAAAours';
const SUDO = 'ALL=(ALL) NOPASSWD:ALL';
const yaml = (text) => `#cloud-config\n${text}`;

/** What a guest makes of the user's text together with ours. */
async function merged(text?: string, authorizedKeys = [OUR_KEY]) {
  const userData = multipart(
    userDataParts({
      own: text ? await readOwnUserData(text, 'service') : undefined,
      sshUser: 'service',
      authorizedKeys,
      hostKey: { privateKey: 'private', publicKey: 'public' },
      firstBoot: { standIn: true, announceTo: [], lifetimeSeconds: 60 },
    }),
  );
  return { userData, ...readUserData(userData, 'web-1') };
}

describe('our user, host key and helper', () => {
  it.each([
    undefined,
    '#!/bin/sh\ntrue',
    yaml('users: [{name: bob}]\nbootcmd: [ls]'),
    yaml('users: bob,default'),
    yaml('users: {bob: {shell: /bin/sh}}'),
    yaml('users:\nbootcmd:\nssh_keys:'),
    yaml('users: [{name: service, sudo: null, ssh_authorized_keys: []}]'),
    yaml('ssh_keys: {ed25519_private: theirs, ed25519_public: theirs}'),
    yaml('merge_how: "dict(replace)+list(replace)"\nusers: []'),
    `## template: jinja\n${yaml('users: [{name: "{{ v1.local_hostname }}"}]')}`,
    mime(['text/cloud-config', 'users: [bob]'], ['text/cloud-config', 'users: bob']),
    mime(['text/plain', yaml('users: bob\nbootcmd:')]),
    mime([undefined, mime(['text/cloud-config', 'ssh_keys:'])]),
  ])('survive %j', async (text) => {
    const { config, warnings } = await merged(text);
    expect(warnings).toEqual([]);
    expect(accountsOf(config).get('service')).toEqual([OUR_KEY]);
    expect(config.users[0].sudo).toBe(SUDO);
    expect(config.ssh_keys).toMatchObject({ ed25519_private: 'private', ed25519_public: 'public' });
    expect(config.bootcmd[0][0]).toBe('sh');
  });

  it('keep the login when a Jinja template renders bootcmd to nothing', async () => {
    const { config } = await merged(`## template: jinja\n${yaml('bootcmd:\n{% if false %}{% endif %}')}`);
    expect([accountsOf(config).get('service'), config.ssh_keys.ed25519_public]).toEqual([
      [OUR_KEY],
      'public',
    ]);
  });

  it('carry any text in a key as text', async () => {
    const property = fc.asyncProperty(fc.string(), async (comment) => {
      const key = `${OUR_KEY} ${comment}`;
      expect((await merged(undefined, [key])).config.users[0].ssh_authorized_keys).toEqual([key]);
    });
    await fc.assert(property, { seed: 7, numRuns: 40, examples: [['"}]\nruncmd: [reboot] # {{ x }}']] });
  });
});

describe("the user's content", () => {
  it.each([
    yaml('runcmd: ["echo žluť 日本 🚀"]\nwrite_files: [{path: /a, permissions: 0644}] # as typed\n'),
    '#!/bin/sh\n--pve-\necho "é" \\\n',
    `## template: jinja\n${yaml('hostname: {{ v1.local_hostname }}\n')}`,
  ])('travels byte for byte: %j', async (text) => {
    expect(partsOf((await merged(text)).userData)[0].body).toBe(text);
  });

  it('keeps its lists, with its commands last so that their status counts', async () => {
    const { config } = await merged(
      yaml('packages: [vim]\nruncmd: [install]\nbootcmd: [early]\nusers: [bob]'),
    );
    expect(config).toMatchObject({ packages: ['vim'], runcmd: ['install'] });
    expect([config.bootcmd.slice(1), config.users.slice(1)]).toEqual([['early'], ['bob']]);
  });

  it('outranks our defaults, and keeps its other host keys', async () => {
    const theirs = { manage_etc_hosts: true, preserve_hostname: true, ssh_keys: { rsa_private: 'rsa' } };
    expect((await merged(yaml(JSON.stringify(theirs)))).config).toMatchObject(theirs);
  });

  it("keeps the image's own user, whom top-level keys are for; without user-data there is only ours", async () => {
    expect((await merged(yaml('ssh_authorized_keys: [k]'))).config.users.slice(1)).toEqual(['default']);
    const { config } = await merged();
    expect([config.users.length, config.runcmd]).toEqual([1, undefined]);
  });

  it('keeps each account of a users mapping', async () => {
    const { config } = await merged(yaml('users: {bob: {uid: 5}, default: true, al: false}'));
    expect(config.users.slice(1)).toEqual([{ name: 'bob', uid: 5 }, 'default']);
  });
});

describe('when the user describes our account too', () => {
  const ACCOUNT = '{name: service, shell: /bin/zsh, sudo: "ALL=(ALL) ALL", ssh_authorized_keys: [mine]}';
  const JOINED = { name: 'service', sudo: ['ALL=(ALL) ALL', SUDO], ssh_authorized_keys: [OUR_KEY, 'mine'] };

  it('joins the keys and sudo rules, and leaves the shell to them', async () => {
    expect((await merged(yaml(`users: [${ACCOUNT}]`))).config.users[0]).toEqual(JOINED);
  });

  it('joins them in `user` as well, which cloud-init 22 prefers', async () => {
    expect((await merged(yaml(`user: ${ACCOUNT}`))).config.user).toEqual({ ...JOINED, shell: '/bin/zsh' });
  });

  it('joins them under the old spelling as well, which cloud-init prefers', async () => {
    const { config } = await merged(yaml('users: [{name: service, ssh-authorized-keys: [mine]}]'));
    expect(config.users[0]['ssh-authorized-keys']).toEqual([OUR_KEY, 'mine']);
  });
});
