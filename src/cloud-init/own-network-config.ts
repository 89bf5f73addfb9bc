import { badInput } from '../support/errors.ts';
import { usableAddress } from '../support/ip.ts';
import { isMapping, parseYaml } from './yaml-file.ts';

export interface OwnNetworkConfig {
  text: string;
  staticAddresses: string[];
  /** Whether the guest may also get an address that the file does not name. */
  isDynamic: boolean;
}

/** Checks the user's network configuration, version 1 or 2, and reads the addresses in it. */
export function readOwnNetworkConfig(text: string): OwnNetworkConfig {
  const file = parseYaml(text, 'network-config', 'cloud-init');
  const isWrapped = isMapping(file.value) && 'network' in file.value;
  const config = isWrapped ? (file.value as { network: unknown }).network : file.value;
  if (!isMapping(config) || (config.version !== 1 && config.version !== 2)) {
    throw badInput(
      file.problem(isWrapped ? ['network', 'version'] : ['version'], 'expected "version: 2" or "version: 1"'),
    );
  }
  const entries =
    config.version === 1
      ? mappingsIn(config.config).flatMap((device) => mappingsIn(device.subnets))
      : mappingsIn(config).flatMap(mappingsIn);
  const staticAddresses = entries
    .flatMap((entry) => entry.addresses ?? entry.address ?? [])
    .flatMap((address) => (isMapping(address) ? Object.keys(address) : String(address)))
    .flatMap((cidr) => usableAddress(cidr.replace(/\/.*/, '')) ?? []);
  const asksForLease = entries.some(
    (entry) => entry.dhcp4 || entry.dhcp6 || /dhcp|slaac/.test(String(entry.type)),
  );
  return { text, staticAddresses, isDynamic: asksForLease || staticAddresses.length === 0 };
}

function mappingsIn(collection: unknown): Record<string, unknown>[] {
  return Object.values(collection ?? {}).filter(isMapping);
}
