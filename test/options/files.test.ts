import { X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { rootCertificates } from 'node:tls';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { generateKeyPair } from '../../src/guest/keys.ts';
import { parseEach } from '../../src/options/parse.ts';
import { optionsToStore, withoutSecrets } from '../../src/options/stored.ts';
import { temporaryDirectory } from '../support/harness.ts';

const [CA, OTHER_CA] = rootCertificates.slice(0, 2).map((pem) => new X509Certificate(pem).toString());
const { privateKey, publicKey } = generateKeyPair();

const MANGLINGS = {
  'as it is': (pem) => pem,
  'with Windows line ends': (pem) => pem.replaceAll('\n', '\r\n'),
  'flattened with spaces': (pem) => pem.replaceAll('\n', ' '),
  'flattened with \\n': (pem) => pem.replaceAll('\n', '\\n'),
  'flattened with nothing': (pem) => pem.replaceAll('\n', ''),
  'indented, under a comment': (pem) => `# ours\n${pem.replace(/^/gm, '  ')}`,
};

function fileWith(content) {
  const path = join(temporaryDirectory(), 'file');
  writeFileSync(path, content);
  return path;
}

describe('options that take a file or its content', () => {
  it.each(Object.entries(MANGLINGS))('reads PEM %s', (_, mangle) => {
    const { settings } = parseEach({ 'ca-cert': mangle(CA + OTHER_CA), 'node-ssh-key': mangle(privateKey) });
    expect(settings.caCert).toBe(CA + OTHER_CA);
    expect(settings.nodeSshKey.replaceAll('\n', '')).toBe(privateKey.replaceAll('\n', ''));
    expect(settings.nodeSshKey).toMatch(/^-----BEGIN OPENSSH PRIVATE KEY-----\n/);
  });

  it('reads a path that ends in a line end, as values from a mounted secret do', () => {
    expect(parseEach({ 'ca-cert': `${fileWith(CA)}\r\n` }).settings.caCert).toBe(CA);
  });

  it('expands ~', () => {
    vi.stubEnv('HOME', join(fileWith(publicKey), '..'));
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(parseEach({ 'ssh-authorized-key': '~/file' }).settings.sshAuthorizedKey).toEqual([[publicKey]]);
  });

  it('reads a file that Notepad saved', () => {
    const path = fileWith('\uFEFF#!/bin/sh\r\necho é\r\n');
    expect(parseEach({ 'cloud-config': path }).settings.cloudConfig).toBe('#!/bin/sh\necho é\n');
  });

  it('takes carriage returns for line ends only where there is no other', () => {
    const read = (text) => parseEach({ 'cloud-config': text }).settings.cloudConfig;
    expect([read('#!a\rb\r'), read('#!a\nb\rc')]).toEqual(['#!a\nb\n', '#!a\nb\rc']);
  });

  it('reads an authorized_keys file with comments and restrictions', () => {
    const lines = [`${publicKey} jo@laptop`, `no-pty,from="10.0.0.1" ${publicKey}`];
    const path = fileWith(`# team\r\n\r\n${lines.join('\r\n')}`);
    expect(parseEach({ 'ssh-authorized-key': path }).settings.sshAuthorizedKey).toEqual([lines]);
  });

  it.each([
    ['ca-cert', () => CA.replace(/\n.{64}/, ''), 'damaged'],
    ['ca-cert', () => privateKey, 'expected a certificate'],
    ['node-ssh-key', () => publicKey, 'expected a private SSH key'],
    ['ssh-authorized-key', () => privateKey, 'the .pub file'],
    ['cloud-config', () => join(temporaryDirectory(), 'absent'), 'no such file'],
    ['cloud-config', () => temporaryDirectory(), 'directory'],
    ['cloud-config', () => fileWith('#'.repeat(2 ** 20 + 1)), 'limit of 1 MiB'],
    ['cloud-config', () => '#'.repeat(2 ** 20 + 1), 'limit of 1 MiB'],
  ])('refuses the wrong thing as %s (%#)', (name, value, words) => {
    expect(parseEach({ [name]: value() }).problems).toEqual([
      { option: name, message: expect.stringContaining(words) },
    ]);
  });

  it("leaves a key's path, but not its text, in a record without secrets", () => {
    const options = { 'token-secret': 'hunter2', 'node-ssh-key': '/keys/node' };
    expect(withoutSecrets(options)).toEqual({ 'node-ssh-key': '/keys/node' });
    expect(withoutSecrets({ ...options, 'node-ssh-key': privateKey })).toEqual({});
  });

  it('stores only lasting options, in a form that works from another directory', () => {
    const key = fileWith(privateKey);
    const options = {
      'ca-cert': fileWith(CA),
      'node-ssh-key': relative('.', key),
      'lease-file': 'leases',
      'ssh-user': '',
      memory: '2G',
    };
    expect(optionsToStore(options, parseEach(options).settings)).toEqual({
      'ca-cert': CA,
      'node-ssh-key': key,
      'lease-file': [join(process.cwd(), 'leases')],
    });
  });
});
