import { isIP } from 'node:net';
import { addressToNumber, inSubnet, isIPv6, usableAddress } from '../support/ip.ts';
import { diskSize, fields, identifier, matching, separated, wholeNumber, yesOrNo } from './values.ts';

export type TemplateChoice = { vmid: number } | { name: string } | { tag: string };

export const tag = matching(/^\w[\w+.-]*$/, 'tags of letters, digits, "_", "+", "." and "-"');
export const vlan = wholeNumber(1, 4094);
export const mtu = wholeNumber(1, 65_520);

export function templateChoice(value: string): TemplateChoice | undefined {
  if (/^\d+$/.test(value)) return Number(value) ? { vmid: Number(value) } : undefined;
  const [, wantedTag] = /^tag\s*:\s*(.*)$/i.exec(value) ?? [];
  return wantedTag === undefined ? { name: identifier(value) } : { tag: tag(wantedTag).toLowerCase() };
}

interface ExtraDisk {
  size: number;
  storage?: string;
  serial?: string;
}

export function extraDisk(value: string): ExtraDisk {
  const serial = matching(/^[\w-]{1,20}$/, 'a serial of up to 20 letters, digits, "_" and "-"');
  const { size, ...rest } = fields(value, { size: diskSize, storage: identifier, serial });
  if (!size) throw new Error('expected a size, as in size=100G,storage=fast');
  return { size, ...rest };
}

interface ExtraNetwork {
  bridge: string;
  vlan?: number;
  mtu?: number;
  firewall?: boolean;
}

export function extraNetwork(value: string): ExtraNetwork {
  const { bridge, ...rest } = fields(value, { bridge: identifier, vlan, mtu, firewall: yesOrNo });
  if (!bridge) throw new Error('expected a bridge, as in bridge=vmbr1,vlan=20');
  return { bridge, ...rest };
}

interface PciMapping {
  mapping: string;
  pcie?: boolean;
  mdev?: string;
}

export function pciMapping(value: string): PciMapping {
  const { mapping, ...rest } = fields(value, { mapping: identifier, pcie: yesOrNo, mdev: identifier });
  if (!mapping) throw new Error("expected a resource mapping's name, as in gpu or gpu,pcie=1");
  return { mapping, ...rest };
}

const RESERVED_KEYS: Record<string, string> = {
  description: 'it holds the ownership marker',
  name: 'the machine gives the VM its name',
  tags: 'use the tags option',
  ...Object.fromEntries(
    ['delete', 'revert', 'digest', 'force', 'skiplock', 'lock', 'template', 'node', 'vmid'].map((key) => [
      key,
      'it is not a setting of the VM',
    ]),
  ),
};

export function vmSetting(value: string): [key: string, value: string] {
  const [, typedKey, setting] = /^([a-z][\w-]*)\s*=\s*(.+)$/i.exec(value) ?? [];
  if (!typedKey || !setting) throw new Error('expected one Proxmox setting as key=value');
  const key = typedKey.toLowerCase();
  if (Object.hasOwn(RESERVED_KEYS, key)) throw new Error(`${key} cannot be set: ${RESERVED_KEYS[key]}`);
  if (key === 'smbios1' && /uuid=/i.test(setting)) {
    throw new Error('the UUID cannot be set: it proves ownership');
  }
  return [key, setting];
}

/** A single address is a pool of one. */
interface AddressPool {
  first: string;
  size: number;
  prefix: number;
}

export function hostAddress(value: string): string {
  const address = usableAddress(value);
  if (!address) throw new Error('expected an IP address that a host can have');
  return address;
}

/** Routers are often known by their link-local address, which no machine of ours could have. */
export function gatewayAddress(value: string): string {
  return isIP(value) && /^(?:fe80:|169\.254\.)[^%]*$/i.test(value) ? value.toLowerCase() : hostAddress(value);
}

export function addressPools(value: string): AddressPool[] | undefined {
  if (value.toLowerCase() === 'dhcp') return undefined;
  const pools = separated(addressPool)(value.replace(/\s+/g, ' ').replace(/ ?([-–/]) ?/g, '$1'));
  if (pools && new Set(pools.map((pool) => isIPv6(pool.first))).size < pools.length) {
    throw new Error('expected at most one IPv4 and one IPv6 address or pool');
  }
  return pools;
}

function addressPool(value: string): AddressPool {
  const [, from, to = from, prefix] = /^([^-–/]+)(?:[-–]([^-/]+))?\/(\d{1,3})$/.exec(value) ?? [];
  if (!from || !to) {
    throw new Error('expected an address with its prefix, 10.0.0.20/24, or a pool, 10.0.0.20-10.0.0.60/24');
  }
  const [first, last] = [hostAddress(from), hostAddress(to)];
  const size = Number(addressToNumber(last) - addressToNumber(first)) + 1;
  const hostBits = (isIPv6(first) ? 128 : 32) - Number(prefix);
  if (hostBits < 0 || Number(prefix) === 0) throw new Error(`/${prefix} is not a prefix length for ${first}`);
  if (size < 1 || isIPv6(first) !== isIPv6(last)) {
    throw new Error('expected a pool to run from its lowest address up');
  }
  if (hostBits > 0 && !inSubnet(last, `${first}/${prefix}`)) {
    throw new Error(`${last} is outside ${first}/${prefix}`);
  }
  if (!isIPv6(first) && hostBits > 1) {
    const subnetSize = 2n ** BigInt(hostBits);
    if (addressToNumber(first) % subnetSize === 0n || (addressToNumber(last) + 1n) % subnetSize === 0n) {
      throw new Error("expected host addresses, not the subnet's own or its broadcast address");
    }
  }
  return { first, size, prefix: Number(prefix) };
}
