// Sees requests by standing between a driver and Proxmox, which works anywhere but adds a handshake and a hop.
// Every connection gets one of its own to Proxmox, which therefore pays for the same handshakes as without it.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, createServer } from 'node:tls';
import { secureContextFor, verifyPeer } from '../../src/proxmox/trust.ts';
import { bareHost } from '../../src/support/ip.ts';
import { createAuthority } from '../simulator/http/certificates.ts';

/** Returns the variables that lead a driver to it. */
export async function startRelay(settings, directory: string, onRequest: (head: string) => void) {
  const target = new URL(settings.url[0]);
  const authority = await createAuthority();
  const { cert, key } = await authority.issue('relay', ['127.0.0.1']);
  const secureContext = secureContextFor(settings);

  const server = createServer({ cert, key, noDelay: true }, (client) => {
    const upstream = connect({
      host: bareHost(target),
      port: Number(target.port || 443),
      secureContext,
      rejectUnauthorized: false,
    });
    const close = () => [client, upstream].forEach((socket) => socket.destroy());
    client.on('error', close);
    upstream.setNoDelay().on('error', close);
    upstream.once('secureConnect', () => {
      verifyPeer(upstream, settings, target.origin);
      client.pipe(upstream).pipe(client);
      client.on('data', (chunk) => onRequest(chunk.toString('latin1', 0, 1000)));
    });
  }).listen(0, '127.0.0.1');
  await once(server.unref(), 'listening');
  const caFile = join(directory, 'ca.pem');
  writeFileSync(caFile, authority.cert);
  return {
    PVE_URL: `https://127.0.0.1:${server.address().port}`,
    PVE_CA_CERT: caFile,
    PVE_TLS_FINGERPRINT: '',
  };
}
