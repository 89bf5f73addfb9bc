// Neighbour tables. We only read them; the guest's announcement is what fills them.
import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { normalMac, usableAddress } from '../support/ip.ts';
import type { NodeReader } from './node-reader.ts';
import type { AddressSource, Finding } from './source.ts';

const NEIGHBOUR_POLL_MS = 500;
/** Linux shows IPv6 neighbours only through a program, which is worth starting only when IPv4 is slow to show. */
const LOOKS_PER_IPV6_LOOK = 4;

/** Reads /proc/net/arp, `ip neigh`, `arp -an` and `ndp -an`. Stale entries count: the host key will judge them. */
export function neighbourAddresses(table: string, mac: string): string[] {
  return table.split('\n').flatMap((line) => {
    const words = line.split(/[\s()]+/);
    if (!words.some((word) => normalMac(word) === mac) || words.includes('FAILED') || words[2] === '0x0') {
      return [];
    }
    return words.map(usableAddress).find(Boolean) ?? [];
  });
}

function findingIn(table: string, mac: string): Finding {
  const note = `no entry for ${mac} (works only on the guest's own subnet)`;
  return { addresses: neighbourAddresses(table, mac), note, againInMs: NEIGHBOUR_POLL_MS };
}

export function localNeighbourSource(mac: string): AddressSource {
  let looks = 0;
  let ipv6Table = '';
  const look = async (signal: AbortSignal): Promise<Finding> => {
    const outputOf = async (program: string, ...args: string[]): Promise<string> =>
      (await promisify(execFile)(program, args, { signal, maxBuffer: 16 * 2 ** 20 })).stdout;
    const isMac = process.platform === 'darwin';
    const ipv4Table = await (isMac ? outputOf('arp', '-an') : readFile('/proc/net/arp', 'utf8'));
    if (++looks % LOOKS_PER_IPV6_LOOK === 0 && neighbourAddresses(ipv4Table, mac).length === 0) {
      ipv6Table = await (isMac ? outputOf('ndp', '-an') : outputOf('ip', '-6', 'neigh')).catch(() => '');
    }
    return findingIn(`${ipv4Table}\n${ipv6Table}`, mac);
  };
  return { name: 'arp (here)', look };
}

export function nodeNeighbourSource(node: NodeReader, mac: string): AddressSource {
  const script = 'PATH=$PATH:/usr/sbin:/sbin; ip neigh show';
  return {
    name: 'arp (on the node)',
    look: async (signal) => findingIn(await node.run('neighbours', script, signal), mac),
  };
}
