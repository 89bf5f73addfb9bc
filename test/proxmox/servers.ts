// Things that stand between a client and Proxmox, or in its place.
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { connect, type AddressInfo, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { atEnd } from '../support/harness.ts';

/** Returns `127.0.0.1:PORT`. */
export async function listen(server: Server) {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function plainServer(answer: RequestListener) {
  const tokens: unknown[] = [];
  const server = createServer(answer).on('request', ({ headers }) => tokens.push(headers.authorization));
  return { url: `http://${await listen(server)}`, tokens };
}

/** An HTTP proxy that wants this `user:password`, if one is given. */
export async function connectProxy(login?: string) {
  const targets: string[] = [];
  const server = createServer().on('connect', ({ url, headers }, client) => {
    targets.push(url);
    if (login && headers['proxy-authorization'] !== `Basic ${Buffer.from(login).toString('base64')}`) {
      client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
      return;
    }
    const [host, port] = url.split(':');
    const upstream = connect(Number(port), host, () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    pipeline(client, upstream, client, () => {});
  });
  return { host: await listen(server), targets };
}
