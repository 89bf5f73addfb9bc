import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { gzipSync } from 'node:zlib';
import type { ClusterNode } from '../cluster/cluster.ts';
import type { Durations } from '../durations.ts';
import type { Reply } from './exchange.ts';

const REQUESTS_PER_CONNECTION = 100;
const MAX_HEADER_BYTES = 8192;
const GZIP_FROM_BYTES = 1024;

type Exchange = (via: string, request: IncomingMessage, body: Buffer) => Promise<Reply | undefined>;

function send(request: IncomingMessage, response: ServerResponse, reply: Reply, keepOpen: boolean) {
  const isJson = typeof reply.body === 'object';
  const plain = Buffer.from(isJson ? JSON.stringify(reply.body) : (reply.body as string));
  const compress =
    plain.length > GZIP_FROM_BYTES && /\bgzip\b/.test(String(request.headers['accept-encoding']));
  const body = compress ? gzipSync(plain, { level: 1 }) : plain;
  response.writeHead(reply.status, reply.reason.replaceAll(/[^ -~]/g, '?'), {
    Server: 'pve-api-daemon/3.0',
    // The proxy adds its own header to the worker's.
    Connection: keepOpen ? [...(reply.proxied ? ['close'] : []), 'Keep-Alive'] : 'close',
    'Content-Length': body.length,
    ...(isJson && { 'Content-Type': 'application/json;charset=UTF-8' }),
    ...(compress && { 'Content-Encoding': 'gzip' }),
  });
  // Node would close the connection on the worker's word.
  Object.assign(response, { _last: !keepOpen }).end(body);
}

/** One node's API port. Like Proxmox, it closes idle connections without announcing when it will. */
export function createNodeServer(
  node: ClusterNode,
  tls: { cert: string; key: string },
  durations: Durations,
  exchange: Exchange,
) {
  const sockets = new Map<number | undefined, Socket>();
  const served = new WeakMap<Socket, number>();

  async function serve(request: IncomingMessage, response: ServerResponse, body: Buffer) {
    const { socket } = request;
    const tcp = sockets.get(socket.remotePort);
    const count = (served.get(socket) ?? 0) + 1;
    served.set(socket, count);
    const reply = await exchange(node.name, request, body);
    if (!reply) return void (tcp?.destroyed === false && tcp.resetAndDestroy());
    const keepOpen =
      reply.status === 200 && !reply.last && count < REQUESTS_PER_CONNECTION && response.shouldKeepAlive;
    response.once('finish', () => socket.setTimeout(durations.keepAlive));
    send(request, response, reply, keepOpen);
  }

  const server = createServer({ ...tls, maxHeaderSize: MAX_HEADER_BYTES }, (request, response) => {
    const chunks: Buffer[] = [];
    request.socket.setTimeout(0);
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => void serve(request, response, Buffer.concat(chunks)));
  });
  server.keepAliveTimeout = 0;
  server.on('connection', (socket: Socket) => {
    const { remotePort } = socket;
    sockets.set(remotePort, socket);
    socket.on('close', () => sockets.get(remotePort) === socket && sockets.delete(remotePort));
  });

  function dropConnections() {
    for (const socket of sockets.values()) socket.destroy();
  }

  return {
    dropConnections,
    async listen() {
      if (server.listening) return;
      await once(server.listen(node.port, node.address), 'listening');
      node.port = (server.address() as AddressInfo).port;
    },
    async close() {
      if (!server.listening) return;
      const closed = once(server.close(), 'close');
      dropConnections();
      await closed;
    },
  };
}
