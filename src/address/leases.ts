// Lease files of dnsmasq, ISC dhcpd and Kea. Each is recognised by its content, wherever it lies.
import { normalMac, usableAddress } from '../support/ip.ts';

interface Lease {
  address: string;
  mac?: string;
  /** Seconds since 1970; 0 for a lease that was given back. */
  ends: number;
}

/** The addresses that a MAC holds in these files now, the newest lease first. */
export function leasedAddresses(files: readonly string[], mac: string, nowSeconds: number): string[] {
  const leases = files.flatMap((text) => {
    // dhcpd and Kea only append, so the last word on an address is the one that counts.
    const latest = new Map(parseLeases(text).map((lease) => [lease.address, lease]));
    return [...latest.values()]
      .filter((lease) => lease.ends > nowSeconds && normalMac(lease.mac ?? '') === mac)
      .reverse();
  });
  const newestFirst = leases.sort((a, b) => Number(b.ends > a.ends) - Number(b.ends < a.ends));
  return [...new Set(newestFirst.flatMap((lease) => usableAddress(lease.address) ?? []))];
}

function parseLeases(text: string): Lease[] {
  const lines = text.split('\n').map((line) => line.trim());
  if (lines.some((line) => line.startsWith('address,'))) return keaLeases(lines);
  return lines.some((line) => line.startsWith('lease ')) ? dhcpdLeases(lines) : dnsmasqLeases(lines);
}

function dnsmasqLeases(lines: string[]): Lease[] {
  return lines.map((line) => {
    const [expiry, owner = '', address = '', , clientId = ''] = line.split(/\s+/);
    // An IPv6 lease names no MAC, but a client ID of type 1 or 3 ends in it.
    const mac = owner.includes(':') ? owner : /^00:0[13]:/.test(clientId) ? clientId.slice(-17) : undefined;
    return { address, mac, ends: expiry === '0' ? Infinity : Number(expiry) };
  });
}

function dhcpdLeases(lines: string[]): Lease[] {
  const leases: Lease[] = [];
  let isActive = true;
  let lease: Lease | undefined;
  for (const line of lines) {
    const [keyword, second = '', third = '', fourth = ''] = line.split(';', 1).join().split(/\s+/);
    if (keyword === 'lease') [lease, isActive] = [{ address: second, ends: Infinity }, true];
    if (!lease) continue;
    if (keyword === 'hardware') lease.mac = third;
    if (keyword === 'binding') isActive = third === 'active';
    if (keyword === 'ends' && second !== 'never') {
      lease.ends =
        second === 'epoch' ? Number(third) : Date.parse(`${third.replaceAll('/', '-')}T${fourth}Z`) / 1000;
    }
    if (keyword === '}') {
      leases.push(isActive ? lease : { ...lease, ends: 0 });
      lease = undefined;
    }
  }
  return leases;
}

function keaLeases(lines: string[]): Lease[] {
  const header = lines.find((line) => line.startsWith('address,'))?.split(',') ?? [];
  const columns = ['address', 'hwaddr', 'valid_lifetime', 'expire', 'state'].map((name) =>
    header.indexOf(name),
  );
  return lines.map((line) => {
    const cells = line.split(',');
    const [address = '', mac, lifetime, expire, state = '0'] = columns.map((column) => cells[column]);
    return { address, mac, ends: state === '0' && lifetime !== '0' ? Number(expire) : 0 };
  });
}
