import type { Options } from '../options/table.ts';
import { badInput } from '../support/errors.ts';

const RECORD_FORMAT = 1;

/** All that is needed to find a machine again. Plain JSON; docs/formats.md describes it. */
export interface MachineRecord {
  format: typeof RECORD_FORMAT;
  /** Random, and chosen before anything is created: the marker and the seed's name carry it. */
  id: string;
  name: string;
  /** `adopted`: made by Stellatarum's driver, so it has no marker, UUID or known host key. */
  stage: 'planned' | 'ready' | 'kept' | 'adopted';
  options: Options;
  /** Its group in a config file. */
  group?: string;
  /** The config file that described it. */
  configFile?: string;
  pool?: string;
  /** The nodes that a create may have worked on. */
  plannedNodes: string[];
  /** Every place where its seed may still lie. */
  seeds: { node: string; volume: string }[];
  hostKey?: string;
  vmid?: number;
  node?: string;
  uuid?: string;
  /** The disks it was created with, by slot. */
  disks?: Record<string, string>;
  /** An adopted machine's template, whose disks are all that it was created with. */
  templateId?: number;
  address?: string;
  hasStaticAddress?: boolean;
  hasAgent?: boolean;
}

const LABEL = '[a-z0-9](?:[a-z0-9-]*[a-z0-9])?';
const MACHINE_NAME = new RegExp(`^(?=.{1,63}$)${LABEL}(?:\\.${LABEL})*$`, 'i');

export function nameProblems(name: string): string[] {
  if (MACHINE_NAME.test(name)) return [];
  return [
    `the name ${JSON.stringify(name.slice(0, 80))} is not a host name: use up to 63 letters, digits, dots and inner hyphens`,
  ];
}

/** A record that knows no more than the marker does. */
export function bareRecord(id: string, name: string, plannedNodes: string[]): MachineRecord {
  return { format: RECORD_FORMAT, id, name, stage: 'planned', options: {}, plannedNodes, seeds: [] };
}

export function checkRecord(value: unknown): MachineRecord {
  const record = value as Partial<MachineRecord> | null;
  if (Number(record?.format) > RECORD_FORMAT) {
    throw badInput(
      `the record of ${record?.name} has format ${record?.format}, which needs a newer docker-machine-driver-pve`,
    );
  }
  const isWhole =
    record?.format === RECORD_FORMAT &&
    typeof record.id === 'string' &&
    typeof record.name === 'string' &&
    typeof record.options === 'object' &&
    record.options !== null &&
    Array.isArray(record.plannedNodes) &&
    Array.isArray(record.seeds);
  if (!isWhole) throw badInput("the machine's record is damaged");
  return record as MachineRecord;
}

/** The key is ed25519, but Rancher looks for a file of this name. */
export const KEY_FILE = 'id_rsa';
