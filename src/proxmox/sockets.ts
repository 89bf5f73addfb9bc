import { once } from 'node:events';
import {
  Agent as PlainAgent,
  request,
  type ClientRequest,
  type IncomingMessage,
  type RequestOptions,
} from 'node:http';
import { Agent as SecureAgent } from 'node:https';
import { connect, isIP, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls, type SecureContext } from 'node:tls';
import { messageOf } from '../support/errors.ts';
import { bareHost, hostAndPort } from '../support/ip.ts';
import { ProxmoxError } from './errors.ts';
import { proxyFor, tunnel } from './proxy.ts';
import { secureContextFor, verifyPeer, type Trust } from './trust.ts';

/** Proxmox closes idle connections after 5 s; ours go first, so that a write never meets a closing one. */
const IDLE_MS = 4000;

const SOCKET_FAILURES: Record<string, string> = {
  ENOTFOUND: 'its name does not resolve; check url and DNS',
  EAI_AGAIN: 'its name does not resolve; check url and DNS',
  ECONNREFUSED: 'the connection was refused; check the address and port (Proxmox listens on 8006)',
  ABORT_ERR: 'the connection timed out; check the address, routes and firewalls',
  ERR_SSL_WRONG_VERSION_NUMBER: 'it does not speak TLS on that port',
};

/** An agent that hands a connection to HTTP only once its peer is verified, so nothing is sent before. */
export function verifyingAgent(url: URL, trust: Trust, connectTimeoutMs: number): PlainAgent {
  const isSecure = url.protocol === 'https:';
  const host = bareHost(url);
  const port = Number(url.port || (isSecure ? 443 : 80));
  let secureContext: SecureContext | undefined;

  const open = async (): Promise<Socket> => {
    const proxy = proxyFor(url);
    if (isSecure) secureContext ??= secureContextFor(trust);
    const signal = AbortSignal.timeout(connectTimeoutMs);
    let socket: Socket | undefined;
    try {
      socket = proxy
        ? await tunnel(proxy, hostAndPort(host, port), signal)
        : connect({ host, port, noDelay: true });
      if (socket.connecting) await once(socket, 'connect', { signal });
      if (!isSecure) return socket;
      const servername = isIP(host) ? undefined : host;
      const secure = connectTls({ socket, host, servername, secureContext, rejectUnauthorized: false });
      await once(secure, 'secureConnect', { signal });
      verifyPeer(secure, trust, url.origin);
      return secure;
    } catch (error) {
      socket?.destroy();
      throw error instanceof ProxmoxError ? error : unreachable(url, proxy, error);
    }
  };

  const agent = new (isSecure ? SecureAgent : PlainAgent)({ keepAlive: true, timeout: IDLE_MS });
  return Object.assign(agent, {
    createConnection(_options: unknown, done: (error: unknown, socket?: Duplex) => void): undefined {
      open().then((socket) => done(null, socket), done);
    },
  });
}

/**
 * Proxmox passes on its inner daemon's `Connection: close` before its own `Keep-Alive`, and does keep the
 * connection. Node would believe the first, and pay for a TLS handshake at every write and every look at a task.
 */
export function requestKeepingConnection(
  options: RequestOptions,
  onReply: (reply: IncomingMessage) => void,
): ClientRequest {
  const sent = request(options, (reply) => {
    if (reply.headers.connection?.endsWith('Keep-Alive')) sent.shouldKeepAlive = true;
    onReply(reply);
  });
  return sent;
}

function unreachable(url: URL, proxy: URL | undefined, error: unknown): ProxmoxError {
  const code = (error as NodeJS.ErrnoException).code ?? '';
  const route = proxy ? ` through the proxy ${proxy.host} (NO_PROXY would bypass it)` : '';
  return new ProxmoxError(
    'unreachable',
    `cannot reach ${url.origin}${route}: ${SOCKET_FAILURES[code] ?? (messageOf(error) || code)}`,
  );
}
