import type { OwnNetworkConfig } from '../../cloud-init/own-network-config.ts';
import type { OwnUserData } from '../../cloud-init/own-user-data.ts';
import { isInUse } from '../../guest/dial.ts';
import { parseOptions, type Purpose } from '../../options/parse.ts';
import { secretsOf } from '../../options/stored.ts';
import type { Options, Settings } from '../../options/table.ts';
import { labelledSecrets } from '../../support/secrets.ts';
import type { Secrets } from '../failure.ts';

/** The options, and the files that they name, found sound without any request. */
export interface Inputs {
  options: Options;
  settings: Settings;
  ownUserData?: OwnUserData;
  ownNetwork?: OwnNetworkConfig;
  /** Static addresses that do not depend on the VMID. */
  fixedAddresses: string[];
  /** False when every address that the guest can get is known beforehand. */
  needsDiscovery: boolean;
  usesAgent: boolean;
  secrets: Secrets;
}

/** Short values would mask ordinary words of a message. */
const SHORTEST_GUESSED_SECRET = 8;
/** Each costs a pass over every text that is shown. Beside its label, any secret is masked regardless. */
const MOST_GUESSED_SECRETS = 1000;

export async function readInputs(options: Options, purpose: Purpose = 'create'): Promise<Inputs> {
  const settings = parseOptions(options, purpose);
  const { cloudConfig, networkConfig, sshUser } = settings;
  // The YAML parser is large, and most creates have nothing for it to read.
  const ownUserData = cloudConfig?.trim()
    ? await (await import('../../cloud-init/own-user-data.ts')).readOwnUserData(cloudConfig, sshUser)
    : undefined;
  const ownNetwork = networkConfig?.trim()
    ? (await import('../../cloud-init/own-network-config.ts')).readOwnNetworkConfig(networkConfig)
    : undefined;
  const fixedAddresses =
    ownNetwork?.staticAddresses ??
    (settings.ip ?? []).filter(({ size }) => size === 1).map(({ first }) => first);
  const needsDiscovery = ownNetwork?.isDynamic ?? !settings.ip;
  const guessed = [...new Set(labelledSecrets(cloudConfig ?? ''))]
    .filter((secret) => secret.length >= SHORTEST_GUESSED_SECRET)
    .slice(0, MOST_GUESSED_SECRETS);
  const usesAgent = needsDiscovery && settings.ipSources.includes('agent');
  return {
    options,
    settings,
    ownUserData,
    ownNetwork,
    fixedAddresses,
    needsDiscovery,
    usesAgent,
    secrets: [...secretsOf(settings), ...guessed],
  };
}

/** A pool's addresses are checked one by one, as they are handed out. */
export async function takenAddresses(
  { settings, fixedAddresses: addresses }: Inputs,
  signal: AbortSignal,
): Promise<string[]> {
  const inUse = await Promise.all(addresses.map((address) => isInUse(address, settings.sshPort, signal)));
  return addresses
    .filter((_, index) => inUse[index])
    .map((address) => `the static address ${address} already answers: another host has it`);
}
