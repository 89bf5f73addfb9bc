import { randomBytes } from 'node:crypto';
import type { OwnNetworkConfig } from '../../cloud-init/own-network-config.ts';
import type { OwnUserData } from '../../cloud-init/own-user-data.ts';
import { isInUse } from '../../guest/dial.ts';
import { generateKeyPair, type KeyPair } from '../../guest/keys.ts';
import { parseOptions, type Purpose } from '../../options/parse.ts';
import { optionsToStore, pickOptions, secretsOf } from '../../options/stored.ts';
import type { Options, Settings } from '../../options/table.ts';
import { withApi } from '../../proxmox/api.ts';
import { labelledSecrets } from '../../support/secrets.ts';
import { explain, maskedReport, type Secrets } from '../failure.ts';
import type { Context } from '../machine.ts';
import { uploadName } from '../marker.ts';
import { preflight, type Preflight } from '../preflight/preflight.ts';
import { bareRecord, nameProblems, type MachineRecord } from '../record.ts';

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

/** All that is settled before anything changes. Save `record` now, and the machine can always be removed. */
export interface Plan extends Inputs, Omit<Preflight, 'findings'> {
  record: MachineRecord;
  userKey: KeyPair;
  hostKey: KeyPair;
}

/** Short values would mask ordinary words of a message. */
const SHORTEST_GUESSED_SECRET = 8;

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
  const guessed = labelledSecrets(cloudConfig ?? '').filter(
    (secret) => secret.length >= SHORTEST_GUESSED_SECRET,
  );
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

export async function planMachine(name: string, inputs: Inputs, context: Context): Promise<Plan> {
  const { options, settings, secrets } = inputs;
  const report = maskedReport(context.onProgress, secrets);
  try {
    const { findings, ...found } = await withApi(
      settings,
      { signal: context.signal, report },
      async (api) => {
        const [result, taken] = await Promise.all([
          preflight(api, settings, inputs.usesAgent),
          takenAddresses(inputs, api.signal),
        ]);
        result.findings.add(...nameProblems(name), ...taken);
        return result;
      },
    );
    findings.throwIfAny();

    const id = randomBytes(16).toString('hex');
    const hostKey = generateKeyPair();
    const record: MachineRecord = {
      ...bareRecord(id, name, [
        ...new Set(found.sites.flatMap(({ node, template }) => [node.node, template.node])),
      ]),
      options: pickOptions(optionsToStore(options, settings), (option) => !option.secret),
      pool: found.pool,
      seeds: found.sites.map(({ node, seedStorage }) => ({
        node: node.node,
        volume: `${seedStorage}:iso/${uploadName('seed', id, settings.timeout, 'iso')}`,
      })),
      hostKey: hostKey.publicKey,
    };
    return { ...inputs, ...found, record, hostKey, userKey: generateKeyPair() };
  } catch (error) {
    throw explain(error, `Could not create ${name}: preflight failed, and nothing was changed.`, secrets);
  }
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
