import { once } from 'node:events';
import { request as plainRequest, type IncomingMessage } from 'node:http';
import { request as secureRequest } from 'node:https';
import type { Socket } from 'node:net';
import { getProxyForUrl } from 'proxy-from-env';
import { bareHost, inSubnet } from '../support/ip.ts';
import { ProxmoxError } from './errors.ts';
import { secureContextFor } from './trust.ts';

export function proxyFor(url: URL): URL | undefined {
  const proxy = getProxyForUrl(url.href);
  // The library knows no subnets, and Rancher's NO_PROXY is mostly made of them.
  const exceptions = (process.env.no_proxy || process.env.NO_PROXY || '').split(/[,\s]+/);
  if (!proxy || exceptions.some((entry) => inSubnet(bareHost(url), entry))) return undefined;
  // The library gives a proxy without a scheme the target's; every other tool takes it as plain HTTP.
  const isSecure = Object.entries(process.env).some(
    ([name, value]) => /_proxy$/i.test(name) && value === proxy,
  );
  // The value may hold a password, so it is not repeated.
  if (!/^https?:/i.test(proxy) || !URL.canParse(proxy)) {
    throw new ProxmoxError(
      'rejected',
      'HTTPS_PROXY or ALL_PROXY is not an http:// or https:// address; mend it, or list Proxmox in NO_PROXY',
    );
  }
  return new URL(isSecure ? proxy : proxy.replace(/^https:/, 'http:'));
}

/** A raw connection through the proxy, so that our own certificate checks run inside it. */
export async function tunnel(proxy: URL, target: string, signal: AbortSignal): Promise<Socket> {
  const login = `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  const isSecure = proxy.protocol === 'https:';
  const request = (isSecure ? secureRequest : plainRequest)(proxy.origin, {
    method: 'CONNECT',
    path: target,
    agent: false,
    signal,
    headers: {
      host: target,
      ...(proxy.username && { 'proxy-authorization': `Basic ${Buffer.from(login).toString('base64')}` }),
    },
    ...(isSecure && { secureContext: secureContextFor({ insecureTls: false }) }),
  }).end();
  const [response, socket] = (await once(request, 'connect')) as [IncomingMessage, Socket];
  if (response.statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`it answered ${response.statusCode} ${response.statusMessage}`);
}
