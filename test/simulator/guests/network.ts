import { isIPv6 } from 'node:net';
import type { AttachedNic } from '../guest-backend.ts';
import type { CloudConfig } from './user-data.ts';

export interface NicPlan {
  name: string;
  /** In lower case, as a guest reports it. */
  mac: string;
  /** With their prefixes. */
  statics: string[];
  /** What the DHCP server knows the NIC by; unset if it does not ask. */
  dhcpIdentity?: string;
}

const globMatches = (glob: string, name: string) => new RegExp(`^${glob.replaceAll('*', '.*')}$`).test(name);

/** A version 1 config as version 2 would put it. */
function fromVersion1(entries: CloudConfig[]) {
  const physical = entries.filter(({ type }) => type === 'physical');
  const converted = physical.map(({ name, mac_address: macaddress, subnets = [] }) => [
    name,
    {
      match: macaddress && { macaddress },
      dhcp4: subnets.some(({ type }: CloudConfig) => /^dhcp4?$/.test(type)),
      addresses: subnets.flatMap(({ address }: CloudConfig) => address ?? []),
    },
  ]);
  return Object.fromEntries(converted);
}

/** How each NIC comes up. With no network-config the first asks by DHCP, known by the machine-id. */
export function planNetwork(
  nics: AttachedNic[],
  network: CloudConfig | undefined,
  machineId: string,
): NicPlan[] {
  const ethernets: CloudConfig =
    network?.version === 1 ? fromVersion1(network.config) : (network?.ethernets ?? {});
  return nics.map((nic, index) => {
    const mac = nic.mac.toLowerCase();
    const name = `ens${18 + Number(nic.slot.slice('net'.length))}`;
    const applies = ([id, { match }]: [string, CloudConfig]) =>
      match
        ? String(match.macaddress ?? mac).toLowerCase() === mac && globMatches(match.name ?? '*', name)
        : id === name;
    const settings = network ? (Object.entries(ethernets).find(applies)?.[1] ?? {}) : { dhcp4: index === 0 };
    const identity = settings['dhcp-identifier'] === 'mac' ? mac : `${machineId}/${name}`;
    const dhcpIdentity = settings.dhcp4 || settings.dhcp6 ? identity : undefined;
    return { name: settings['set-name'] ?? name, mac, statics: settings.addresses ?? [], dhcpIdentity };
  });
}

export interface ReportedInterface {
  name: string;
  mac?: string;
  /** `172.17.0.1/16`, `fe80::1%eth0/64` */
  addresses: string[];
}

export const LOOPBACK = { name: 'lo', mac: '00:00:00:00:00:00', addresses: ['127.0.0.1/8', '::1/128'] };

export const linkLocalOf = (mac: string) => {
  const bytes = mac.split(':');
  return `fe80::be24:11ff:fe${bytes[3]}:${bytes[4]}${bytes[5]}/64`;
};

const STATISTICS = Object.fromEntries(
  ['rx', 'tx'].flatMap((way) => ['bytes', 'packets', 'errs', 'dropped'].map((what) => [`${way}-${what}`, 0])),
);

/** One entry of the agent's `guest-network-get-interfaces`. */
export function agentInterface({ name, mac, addresses }: ReportedInterface) {
  const entries = addresses.map((cidr) => {
    const [address, prefix = '24'] = cidr.split('/');
    return {
      'ip-address': address,
      'ip-address-type': isIPv6(address) ? 'ipv6' : 'ipv4',
      prefix: Number(prefix),
    };
  });
  return {
    name,
    'hardware-address': mac,
    statistics: STATISTICS,
    ...(entries.length > 0 && { 'ip-addresses': entries }),
  };
}
