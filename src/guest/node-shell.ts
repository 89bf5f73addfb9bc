// SSH to a Proxmox node, for reading its leases and neighbours.
import { createHash, createHmac } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../support/errors.ts';
import { SshFailure } from './dial.ts';
import { logIn, type SshSession } from './ssh.ts';

interface NodeAccess {
  host: string;
  port: number;
  user: string;
  privateKey?: string;
  fingerprints?: readonly string[];
}

/** A server shows one of its keys, so with pins each type gets a turn. */
const HOST_KEY_TYPES = [
  ['ssh-ed25519'],
  ['ecdsa-sha2-nistp256', 'ecdsa-sha2-nistp384', 'ecdsa-sha2-nistp521'],
  ['rsa-sha2-512', 'rsa-sha2-256'],
] as const;

export async function logInToNode(access: NodeAccess, signal: AbortSignal): Promise<SshSession> {
  const { host, port, user, privateKey, fingerprints } = access;
  const trusted = fingerprints ?? (await knownFingerprints(host, port));
  const shown: string[] = [];
  const acceptsHostKey = (key: Buffer): boolean => {
    shown.push(fingerprintOf(key));
    return trusted.includes(fingerprintOf(key));
  };
  const login = { username: user, privateKey, agent: privateKey ? undefined : process.env.SSH_AUTH_SOCK };
  for (const types of HOST_KEY_TYPES) {
    try {
      return await logIn({ host, port, acceptsHostKey, hostKeyTypes: [...types] }, login, signal);
    } catch (error) {
      if (!(error instanceof SshFailure)) throw error;
      if (error.stage !== 'wrong-key') throw new SshFailure(error.stage, `${host} ${messageOf(error)}`);
    }
  }
  throw new SshFailure(
    'wrong-key',
    `the SSH host key of ${host} is not ${fingerprints ? 'in node-ssh-fingerprint' : 'in known_hosts'}; ` +
      `if it is the node's, set node-ssh-fingerprint to ${shown[0]}`,
  );
}

function fingerprintOf(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
}

async function knownFingerprints(host: string, port: number): Promise<string[]> {
  const name = port === 22 ? host : `[${host}]:${port}`;
  const matches = (pattern: string): boolean => {
    const [, , salt, hash] = pattern.split('|');
    if (!salt) return pattern.toLowerCase() === name.toLowerCase();
    return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  };
  const text = await readFile(join(homedir(), '.ssh', 'known_hosts'), 'utf8').catch(() => '');
  const entries = text.split('\n').map((line) => line.trim().split(/\s+/));
  const revoked = entries.filter(([marker]) => marker === '@revoked').map(([, , , key]) => key);
  return entries
    .filter(([hosts = '', , key]) => hosts.split(',').some(matches) && !revoked.includes(key))
    .map(([, , key = '']) => fingerprintOf(Buffer.from(key, 'base64')));
}
