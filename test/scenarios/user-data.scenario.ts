import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { create } from './support/machines.ts';
import { run } from './support/programs.ts';
import { scratchDirectory } from './support/site.ts';

async function keyPair(type: string) {
  const path = join(scratchDirectory(), 'key');
  await run('ssh-keygen', ['-q', '-t', type, '-N', '', '-C', '', '-f', path]);
  return { path, secret: readFileSync(path, 'utf8'), public: readFileSync(`${path}.pub`, 'utf8').trim() };
}

test('a cloud-config keeps its users, keys and commands beside ours', async () => {
  const [person, host] = [await keyPair('ed25519'), await keyPair('ecdsa')];
  const config = {
    users: [
      { name: 'alice', ssh_authorized_keys: [person.public] },
      {
        name: 'operator1',
        gecos: 'Ours too',
        groups: 'adm',
        shell: '/bin/sh',
        ssh_authorized_keys: [person.public],
      },
    ],
    ssh_keys: { ecdsa_private: host.secret, ecdsa_public: host.public },
    bootcmd: ['echo bootcmd >>/run/trail'],
    runcmd: ['echo "runcmd: größe ✓" >>/run/trail'],
  };

  const { ssh } = await create('config', {
    'ssh-user': 'operator1',
    'cloud-config': `#cloud-config\n${stringify(config)}`,
  });

  expect(await ssh('cat /run/trail')).toBe('bootcmd\nruncmd: größe ✓');
  expect(await ssh('sudo -n cat /etc/ssh/ssh_host_ecdsa_key.pub')).toBe(host.public);
  expect(await ssh('whoami', { user: 'alice', key: person.path })).toBe('alice');
  expect(await ssh('getent passwd $USER; id -Gn', { key: person.path })).toMatch(
    /Ours too.*:\/bin\/sh\n.*adm/,
  );
  // A list of users without `default` means that the image's own is not wanted.
  expect(await ssh('ls /home')).toBe('alice\noperator1');
});

test('a Jinja template is rendered in the guest', async () => {
  const template = [
    '## template: jinja',
    '#cloud-config',
    'users: [{name: alice}]',
    'bootcmd: ["echo booting {{ v1.local_hostname }} >>/run/trail"]',
    'runcmd: ["echo running {{ 6 * 7 }} >>/run/trail"]',
  ];

  const { name, ssh } = await create('jinja', { 'cloud-config': template.join('\n') });

  expect(await ssh('cat /run/trail; id -un alice')).toBe(`booting ${name}\nrunning 42\nalice`);
});

test('every part of a MIME document takes effect', async () => {
  const part = (type: string, text: string) => `--cut\nContent-Type: text/${type}\n\n${text}\n`;
  const document = [
    'Content-Type: multipart/mixed; boundary="cut"\nMIME-Version: 1.0\n\n',
    part('cloud-config', '#cloud-config\nhostname: chosen\nbootcmd: [echo config >>/run/trail]'),
    part('cloud-config', '#cloud-config\nusers: [{name: alice}]'),
    part('x-shellscript', '#!/bin/sh\necho script >>/run/trail'),
    '--cut--\n',
  ];

  const { ssh } = await create('mime', { 'cloud-config': document.join('') });

  expect(await ssh('hostname; cat /run/trail; id -un alice')).toBe('chosen\nconfig\nscript\nalice');
});
