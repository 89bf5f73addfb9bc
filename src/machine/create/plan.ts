import { randomBytes } from 'node:crypto';
import { generateKeyPair, type KeyPair } from '../../guest/keys.ts';
import { optionsToStore, withoutSecrets } from '../../options/stored.ts';
import { withApi } from '../../proxmox/api.ts';
import { explain, maskedReport } from '../failure.ts';
import type { Context } from '../machine.ts';
import { uploadName } from '../marker.ts';
import { preflight, type Preflight } from '../preflight/preflight.ts';
import { bareRecord, nameProblems, type MachineRecord } from '../record.ts';
import { takenAddresses, type Inputs } from './inputs.ts';

/** All that is settled before anything changes. Save `record` now, and the machine can always be removed. */
export interface Plan extends Inputs, Omit<Preflight, 'findings'> {
  record: MachineRecord;
  userKey: KeyPair;
  hostKey: KeyPair;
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
    const plannedNodes = new Set(found.sites.flatMap(({ node, template }) => [node.node, template.node]));
    const record: MachineRecord = {
      ...bareRecord(id, name, [...plannedNodes]),
      options: withoutSecrets(optionsToStore(options, settings)),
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
