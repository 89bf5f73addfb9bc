import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

const UNUSABLE_RANGES = ['unspecified', 'linkLocal', 'multicast', 'broadcast'];

/** The canonical form of an address that a machine can be reached at; nothing for any other text. */
export function usableAddress(text: string): string | undefined {
  // ipaddr.js alone would accept "10.1", octal and zone suffixes.
  if (!isIP(text) || text.includes('%')) return undefined;
  const address = ipaddr.parse(text);
  return UNUSABLE_RANGES.includes(address.range()) ? undefined : address.toString();
}

/** For an address or subnet that is known to be valid. */
export function isIPv6(address: string): boolean {
  return address.includes(':');
}

export function isLoopback(address: string): boolean {
  return ipaddr.parse(address).range() === 'loopback';
}

export function hostAndPort(host: string, port: number): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

/** A URL's host as sockets want it. */
export function bareHost(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export function inSubnet(address: string, cidr: string): boolean {
  if (!isIP(address) || !ipaddr.isValidCIDR(cidr) || isIPv6(address) !== isIPv6(cidr)) return false;
  return ipaddr.parse(address).match(ipaddr.parseCIDR(cidr));
}

export function addressToNumber(address: string): bigint {
  return BigInt(`0x${Buffer.from(ipaddr.parse(address).toByteArray()).toString('hex')}`);
}

export function addressAfter(first: string, steps: number): string {
  const hex = (addressToNumber(first) + BigInt(steps)).toString(16).padStart(isIPv6(first) ? 32 : 8, '0');
  return ipaddr.fromByteArray([...Buffer.from(hex, 'hex')]).toString();
}

/** Lower case with two digits a byte (macOS drops leading zeros); nothing if the text is no MAC. */
export function normalMac(text: string): string | undefined {
  if (!/^[0-9a-f]{1,2}(?:[:-][0-9a-f]{1,2}){5}$/i.test(text)) return undefined;
  return text
    .toLowerCase()
    .split(/[:-]/)
    .map((byte) => byte.padStart(2, '0'))
    .join(':');
}
