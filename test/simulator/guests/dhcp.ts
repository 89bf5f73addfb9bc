import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { epochSeconds } from '../waiting.ts';

const LEASE_SECONDS = 3600;
const HOSTS = Array.from({ length: 253 }, (_, index) => index + 2);

/**
 * Claims a port and the loopback /24 that its two bytes spell. The kernel gives a port to one process at a
 * time, so simulators in parallel test processes never share addresses.
 */
export async function reserveSubnet() {
  const anchor = createServer((socket) => socket.destroy());
  await once(anchor.listen(0, '127.0.0.1'), 'listening');
  const { port } = anchor.address() as AddressInfo;
  return { port, prefix: `127.${port >> 8}.${port & 255}`, release: () => void anchor.close() };
}

/** The guests' DHCP server. Like a real one, it keeps a lease after its holder has gone. */
export class Dhcp {
  #free: string[];
  #addresses = new Map<string, string>();
  #lines = new Map<string, string>();
  #leaseFile?: string;

  constructor(prefixes: string[], leaseFile?: string) {
    this.#free = prefixes.flatMap((prefix) => HOSTS.map((host) => `${prefix}.${host}`));
    this.#leaseFile = leaseFile;
    this.#save();
  }

  /** An address that no guest has or will be given. */
  spareAddress() {
    const address = this.#free.shift();
    if (!address) throw new Error('The simulated DHCP server has no address left');
    return address;
  }

  reserve(identity: string) {
    if (!this.#addresses.has(identity)) this.#addresses.set(identity, this.spareAddress());
    return this.#addresses.get(identity)!;
  }

  /** A reservation for the MAC, as the SDN IPAM makes, comes before the client's own identity. */
  lease(identity: string, mac: string, hostname: string) {
    const address = this.#addresses.get(mac) ?? this.reserve(identity);
    this.record({ mac, address, hostname });
    return address;
  }

  /** The next request by this identity gets another address. The old lease stays on file. */
  forget(identity: string) {
    this.#addresses.delete(identity);
  }

  /** Writes a lease to the file, whether or not any guest holds it. */
  record({
    mac,
    address,
    hostname = '*',
    expires = epochSeconds() + LEASE_SECONDS,
  }: {
    mac: string;
    address: string;
    hostname?: string;
    expires?: number;
  }) {
    this.#lines.delete(address);
    this.#lines.set(
      address,
      `${expires} ${mac.toLowerCase()} ${address} ${hostname} 01:${mac.toLowerCase()}\n`,
    );
    this.#save();
  }

  /** In dnsmasq's format and order: newest first. */
  get leases() {
    return [...this.#lines.values()].toReversed().join('');
  }

  #save() {
    if (!this.#leaseFile) return;
    writeFileSync(`${this.#leaseFile}.new`, this.leases);
    renameSync(`${this.#leaseFile}.new`, this.#leaseFile);
  }
}
