import { isIPv6 } from 'node:net';
import { bareHost } from '../support/ip.ts';
import { matching } from './values.ts';

/** The address below which `/api2/json` lies. A bare host means Proxmox's own port; a URL means what it says. */
export function apiAddress(value: string): string {
  const host = isIPv6(value) ? `[${value}]` : value;
  const hasScheme = /^[a-z]+:\/\//i.test(host);
  const typed = hasScheme ? host : `https://${host}`;
  if (!URL.canParse(typed) || !/^https?:/i.test(typed)) {
    throw new Error('expected a host or an address such as https://HOST:8006');
  }
  const url = new URL(typed);
  if (url.username || url.password) throw new Error('expected an address without a user or password in it');
  if (!hasScheme && !/^[^/#]*:\d+(?:[/#]|$)/.test(host)) url.port = '8006';
  return url.origin + url.pathname.replace(/(?:\/api2(?:\/json)?)?\/*$/, '');
}

export const tokenId = matching(/^[!-~]+@[\w.-]+![\w.-]+$/, 'USER@REALM!NAME, such as rancher@pve!driver');
export const tokenSecret = matching(/^[!-~]+$/, 'the secret alone, without spaces');
export const userName = matching(/^[^\s!:/]+@[\w.-]+$/, 'USER@REALM, such as root@pam');

function certificateFingerprint(value: string): string {
  const digits = value.replace(/^sha-?256(?: fingerprint)?[:=]|[:\s]/gi, '').toUpperCase();
  if (!/^[0-9A-F]{64}$/.test(digits)) {
    throw new Error('expected a SHA-256 fingerprint: 32 bytes in hexadecimal');
  }
  return digits.replace(/(..)(?!$)/g, '$1:');
}

/** Spaces may stand between a fingerprint's bytes, so they separate nothing. */
export function certificateFingerprints(value: string): string[] {
  const items = value.split(/[,;\n]/).filter((item) => item.trim());
  return (items.length > 0 ? items : [value]).map((item) => certificateFingerprint(item.trim()));
}

export function sshFingerprint(value: string): string {
  const [, digest] = /^(?:sha256:)?([a-z0-9+/]{43})=?$/i.exec(value) ?? [];
  if (!digest) throw new Error('expected SHA256:… as printed by ssh-keygen -l');
  return `SHA256:${digest}`;
}

interface NodeLogin {
  user: string;
  host?: string;
  port: number;
}

export function nodeLogin(value: string): NodeLogin {
  const [, user, target] = /^([\w.-]+)(?:@([^/@#?]+))?$/.exec(value) ?? [];
  if (!user || (target && !URL.canParse(`ssh://${target}`))) {
    throw new Error('expected USER or USER@HOST[:PORT]');
  }
  if (!target) return { user, port: 22 };
  const url = new URL(`ssh://${target}`);
  return { user, host: bareHost(url), port: Number(url.port || 22) };
}
