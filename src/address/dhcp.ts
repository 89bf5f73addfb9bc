import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Api } from '../proxmox/api.ts';
import { listIpamEntries } from '../proxmox/cluster.ts';
import { messageOf } from '../support/errors.ts';
import { readText } from '../support/files.ts';
import { normalMac, usableAddress } from '../support/ip.ts';
import { shellQuote } from '../support/shell.ts';
import { leasedAddresses } from './leases.ts';
import type { NodeReader } from './node-reader.ts';
import type { AddressSource, Finding } from './source.ts';

const LARGEST_LEASE_FILE_BYTES = 16 * 2 ** 20;

/** A directory, and how the names of its lease files start and end. */
const USUAL_PLACES = [
  ['/var/lib/misc', 'dnsmasq', 'leases'],
  ['/var/lib/dnsmasq', 'dnsmasq', 'leases'],
  ['/var/lib/dhcp', 'dhcpd', '.leases'],
  ['/var/lib/dhcpd', 'dhcpd', '.leases'],
  ['/var/lib/kea', 'kea-leases', '.csv'],
] as const;

/** Proxmox's own IPAM assigns the address before the guest starts, so one look is enough. */
export function ipamSource(api: Api, mac: string): AddressSource {
  const look = async (signal: AbortSignal): Promise<Finding> => {
    const entries = await listIpamEntries(api.until(signal));
    const addresses = entries
      .filter((entry) => normalMac(entry.mac ?? '') === mac)
      .flatMap(({ ip }) => usableAddress(ip) ?? []);
    return {
      addresses,
      isBlind: !entries.some((entry) => entry.mac),
      unavailable: addresses.length === 0,
      note: 'no entry (needs an SDN zone with DHCP, and SDN.Audit)',
    };
  };
  return { name: 'dhcp (SDN IPAM)', look };
}

export function localLeaseSource(paths: readonly string[], mac: string): AddressSource {
  const look = async (): Promise<Finding> => {
    const problems: string[] = [];
    const files = (paths.length > 0 ? paths : await usualLocalFiles()).flatMap((path) => {
      try {
        return [readText(path, LARGEST_LEASE_FILE_BYTES)];
      } catch (error) {
        problems.push(`${path}: ${messageOf(error).replace(/, \w+ '.*/, '')}`);
        return [];
      }
    });
    return findingIn(files, mac, { problems: problems.join('; '), mayAppear: paths.length > 0 });
  };
  return { name: 'dhcp (lease files here)', look };
}

async function usualLocalFiles(): Promise<string[]> {
  const found = USUAL_PLACES.map(async ([directory, start, end]) =>
    (await readdir(directory).catch(() => []))
      .filter((name) => name.startsWith(start) && name.endsWith(end))
      .map((name) => join(directory, name)),
  );
  return (await Promise.all(found)).flat();
}

export function nodeLeaseSource(node: NodeReader, paths: readonly string[], mac: string): AddressSource {
  const separator = '--- next lease file ---';
  const usual = USUAL_PLACES.map(([directory, start, end]) => `${directory}/${start}*${end}`);
  const script = `for file in ${(paths.length > 0 ? paths.map(shellQuote) : usual).join(' ')}; do
    if [ -r "$file" ]; then echo; echo '${separator}'; head -c ${LARGEST_LEASE_FILE_BYTES} "$file"; fi
  done`;
  const look = async (signal: AbortSignal): Promise<Finding> => {
    const files = (await node.run('leases', script, signal)).split(separator).slice(1);
    return findingIn(files, mac, { mayAppear: true });
  };
  return { name: 'dhcp (lease files on the node)', look };
}

/** `mayAppear`: a DHCP server may make its file only with its first lease. */
function findingIn(
  files: readonly string[],
  mac: string,
  { problems, mayAppear }: { problems?: string; mayAppear: boolean },
): Finding {
  const addresses = leasedAddresses(files, mac, Date.now() / 1000);
  const note =
    files.length > 0 ? `no valid lease for ${mac}` : problems || 'no readable lease file (see lease-file)';
  const bytes = files.reduce((sum, text) => sum + text.length, 0);
  // Large files take a while to read, and should not keep a core busy.
  return {
    addresses,
    note,
    isBlind: files.length === 0,
    unavailable: files.length === 0 && !mayAppear,
    againInMs: 500 + bytes / 2000,
  };
}
