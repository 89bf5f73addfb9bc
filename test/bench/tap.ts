// A relay between a driver and Proxmox that notes each request, so that any driver is counted the same way.
// Every connection gets one of its own to Proxmox, which therefore pays for the same handshakes as without it.
import { EventEmitter, once } from 'node:events';
import { connect, createServer } from 'node:tls';
import { secureContextFor, verifyPeer } from '../../src/proxmox/trust.ts';
import { bareHost } from '../../src/support/ip.ts';
import { createAuthority } from '../simulator/http/certificates.ts';

export async function startTap(settings) {
  const target = new URL(settings.url[0]);
  const authority = await createAuthority();
  const { cert, key } = await authority.issue('tap', ['127.0.0.1']);
  const secureContext = secureContextFor(settings);
  const requests: { line: string; at: number; answeredAt?: number }[] = [];
  const events = new EventEmitter();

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
      client.on('data', (chunk) => {
        const [, method, path] =
          /^(GET|POST|PUT|DELETE) \/api2\/json(\S*) HTTP/.exec(chunk.toString('latin1', 0, 1000)) ?? [];
        if (!method) return;
        const request = { line: `${method} ${path}`, at: Date.now() };
        requests.push(request);
        upstream.once('data', () => Object.assign(request, { answeredAt: Date.now() }));
        const [, node, vmid] = /^\/nodes\/([^/]+)\/qemu\/(\d+)\/status\/start/.exec(path) ?? [];
        if (node) events.emit('start', { node, vmid: Number(vmid), at: Date.now() });
      });
    });
  }).listen(0, '127.0.0.1');
  await once(server.unref(), 'listening');
  return { url: `https://127.0.0.1:${server.address().port}`, caCert: authority.cert, requests, events };
}
