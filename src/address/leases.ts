// Lease files of dnsmasq, ISC dhcpd and Kea. Each is recognised by its content, wherever it lies.
import { normalMac, usableAddress } from '../support/ip.ts';

interface Lease {
  address: string;
  mac?: string;
  /** Seconds since 1970; 0 for a lease that was given back. */
  ends: number;
}

/** A line's start, which holds all that matters of it. */
const LINE = /^[ \t]*(\S.{0,1000})/gm;

/** The addresses that a MAC holds in these files now, the newest lease first. */
export function leasedAddresses(files: readonly string[], mac: string, nowSeconds: number): string[] {
  const leases = files.flatMap((text) => {
    // dhcpd and Kea only append, so the last word on an address is the one that counts.
    const held = new Map<string, Lease>();
    for (const lease of parseLeases(text)) {
      held.delete(lease.address);
      if (lease.ends > nowSeconds && normalMac(lease.mac ?? '') === mac) held.set(lease.address, lease);
    }
    return [...held.values()];
  });
  const newestFirst = leases.sort((a, b) => (a.ends === b.ends ? 0 : b.ends - a.ends));
  return [...new Set(newestFirst.flatMap((lease) => usableAddress(lease.address) ?? []))];
}

/** One lease at a time, so that a large file costs no more memory than its text. */
function parseLeases(text: string): Iterable<Lease> {
  const keaHeader = /^address,.{0,1000}/m.exec(text)?.[0];
  if (keaHeader) return keaLeases(text, keaHeader.split(','));
  return /^lease /m.test(text) ? dhcpdLeases(text) : dnsmasqLeases(text);
}

function* dnsmasqLeases(text: string): Generator<Lease> {
  for (const [, line = ''] of text.matchAll(LINE)) {
    const [expiry, owner = '', address = '', , clientId = ''] = line.split(/\s+/);
    const mac = owner.includes(':') ? owner : macInClientId(clientId);
    yield { address, mac, ends: expiry === '0' ? Infinity : Number(expiry) };
  }
}

/** An IPv6 lease names no MAC, but a client ID of type 1 or 3 ends in it. */
function macInClientId(clientId: string): string | undefined {
  return /^00:0[13]:/.test(clientId) ? clientId.slice(-'00:00:00:00:00:00'.length) : undefined;
}

function* dhcpdLeases(text: string): Generator<Lease> {
  let isActive = true;
  let lease: Lease | undefined;
  for (const [, line = ''] of text.matchAll(LINE)) {
    const [statement = ''] = line.split(';', 1);
    const [keyword, ...words] = statement.split(/\s+/);
    if (keyword === 'lease') {
      lease = { address: words[0] ?? '', ends: Infinity };
      isActive = true;
    }
    if (!lease) continue;
    if (keyword === 'hardware') lease.mac = words[1];
    if (keyword === 'binding') isActive = words[1] === 'active';
    if (keyword === 'ends' && words[0] !== 'never') lease.ends = dhcpdSeconds(words);
    if (keyword === '}') {
      yield isActive ? lease : { ...lease, ends: 0 };
      lease = undefined;
    }
  }
}

/** Reads `epoch SECONDS`, or `WEEKDAY YYYY/MM/DD HH:MM:SS` in UTC. */
function dhcpdSeconds([form, date = '', time = '']: string[]): number {
  return form === 'epoch' ? Number(date) : Date.parse(`${date.replaceAll('/', '-')}T${time}Z`) / 1000;
}

function* keaLeases(text: string, header: string[]): Generator<Lease> {
  const columns = ['address', 'hwaddr', 'valid_lifetime', 'expire', 'state'].map((name) =>
    header.indexOf(name),
  );
  for (const [, line = ''] of text.matchAll(LINE)) {
    const cells = line.split(',');
    const [address = '', mac, lifetime, expire, state = '0'] = columns.map((column) => cells[column]);
    yield { address, mac, ends: state === '0' && lifetime !== '0' ? Number(expire) : 0 };
  }
}
