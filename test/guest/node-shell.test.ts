import { createHmac, generateKeyPairSync } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { afterEach, expect, it, vi } from 'vitest';
import { generateKeyPair } from '../../src/guest/keys.ts';
import { logInToNode } from '../../src/guest/node-shell.ts';
import { failureOf, temporaryDirectory } from '../support/harness.ts';
import { fingerprintOf, sshServer } from '../support/ssh-server.ts';

const { signal } = new AbortController();
const STRANGER = generateKeyPair();

afterEach(() => vi.unstubAllEnvs());

async function logIn({ host, port, userKey }, access = {}) {
  const session = await logInToNode(
    { host, port, user: 'ro', privateKey: userKey.privateKey, ...access },
    signal,
  );
  return session.run('test', 'echo in', signal).finally(() => session.close());
}

function knownHosts(...lines) {
  const home = temporaryDirectory();
  mkdirSync(join(home, '.ssh'));
  writeFileSync(join(home, '.ssh/known_hosts'), lines.join('\n'));
  vi.stubEnv('HOME', home);
}

it('logs in to a node whose key is among the pins', async () => {
  const node = await sshServer();
  const fingerprints = [STRANGER, node.hostKey].map(({ publicKey }) => fingerprintOf(publicKey));
  expect(await logIn(node, { fingerprints })).toBe('in');
});

it("accepts a pin of any of the node's key types", async () => {
  const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
    type: 'sec1',
    format: 'pem',
  });
  const node = await sshServer({ moreHostKeys: [key] });
  const pin = fingerprintOf(`ecdsa ${ssh2.utils.parseKey(key).getPublicSSH().toString('base64')}`);
  expect(await logIn(node, { fingerprints: [pin] })).toBe('in');
});

it('sends no login to a node with another key, even a known one, and shows its fingerprint', async () => {
  const node = await sshServer();
  knownHosts(`[${node.host}]:${node.port} ${node.hostKey.publicKey}`);
  const { message } = await failureOf(logIn(node, { fingerprints: [fingerprintOf(STRANGER.publicKey)] }));
  expect(message).toContain(`set node-ssh-fingerprint to ${fingerprintOf(node.hostKey.publicKey)}`);
  expect(node.seen.logins).toEqual([]);
});

it('without pins trusts known_hosts, plain or hashed', async () => {
  const node = await sshServer();
  const name = `[${node.host}]:${node.port}`;
  const hashed = `|1|${btoa('salt')}|${createHmac('sha1', 'salt').update(name).digest('base64')}`;
  for (const hosts of [`pve1,${name}`, hashed]) {
    knownHosts('# nodes', `${hosts} ${node.hostKey.publicKey} comment\r`);
    expect(await logIn(node)).toBe('in');
  }
});

it("trusts neither an unknown key, another port's nor a revoked one", async () => {
  const node = await sshServer();
  const { publicKey } = node.hostKey;
  const entry = `[${node.host}]:${node.port} ${publicKey}`;
  for (const lines of [[], [`${node.host} ${publicKey}`], [entry, `@revoked * ${publicKey}`]]) {
    knownHosts(...lines);
    await expect(logIn(node)).rejects.toThrow('is not in known_hosts');
  }
  expect(node.seen.logins).toEqual([]);
});

it('tells a refused login from an unknown node', async () => {
  const node = await sshServer();
  const access = { fingerprints: [fingerprintOf(node.hostKey.publicKey)], privateKey: STRANGER.privateKey };
  await expect(logIn(node, access)).rejects.toThrow('has the right host key but refuses the login of ro');
});
