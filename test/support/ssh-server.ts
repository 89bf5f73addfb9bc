import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import ssh2 from 'ssh2';
import { generateKeyPair } from '../../src/guest/keys.ts';
import { atEnd } from './harness.ts';

export function fingerprintOf(publicKey: string) {
  const digest = createHash('sha256').update(publicKey.split(' ')[1], 'base64').digest('base64');
  return `SHA256:${digest.replace('=', '')}`;
}

/** An SSH server on loopback that lets one key in, and gives each script to `sh` after the `prelude`. */
export async function sshServer({ host = '127.0.0.1', port = 0, prelude = '', moreHostKeys = [] } = {}) {
  const [hostKey, userKey] = [generateKeyPair(), generateKeyPair()];
  const seen = { connections: 0, logins: [] };
  const sockets = new Set();
  const hostKeys = [hostKey.privateKey, ...moreHostKeys];

  const serve = (client) => {
    client.on('error', () => client.end());
    client.on('authentication', (context) => {
      seen.logins.push(context.username);
      if (context.key?.data.toString('base64') === userKey.publicKey.split(' ')[1]) context.accept();
      else context.reject(['publickey']);
    });
    client.on('session', (accept) => accept().on('exec', (start) => runScript(start(), prelude)));
  };
  const listener = createServer((socket) => {
    seen.connections++;
    sockets.add(socket.setNoDelay());
    new ssh2.Server({ hostKeys }, serve).injectSocket(socket);
  });
  await once(listener.listen(port, host), 'listening');
  const dropConnections = () => sockets.forEach((socket) => socket.destroy());
  atEnd(() => (listener.close(), dropConnections()));
  return { host, port: listener.address().port, hostKey, userKey, seen, dropConnections };
}

function runScript(channel, prelude) {
  let script = '';
  channel.on('data', (chunk) => (script += chunk));
  channel.on('end', () =>
    execFile('sh', ['-c', `${prelude}\n${script}`], (_error, stdout) =>
      channel.write(stdout, () => (channel.exit(0), channel.end())),
    ),
  );
}

/** The options for reading leases and neighbours on that server. */
export const accessTo = (node) => ({
  'node-ssh-user': `ro@${node.host}:${node.port}`,
  'node-ssh-key': node.userKey.privateKey,
  'node-ssh-fingerprint': fingerprintOf(node.hostKey.publicKey),
});
