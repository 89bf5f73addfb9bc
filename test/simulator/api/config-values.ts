import { randomUUID } from 'node:crypto';
import { isNicSlot, memoryMiB, newMac } from '../cluster/vm.ts';
import type { Config } from '../cluster/vm.ts';
import { fail } from '../errors.ts';
import { parseNic, printNic } from '../schema/property-string.ts';
import { splitList } from '../schema/types.ts';
import { VM_CONFIG } from '../schema/vm-config.ts';
import type { Call } from './route.ts';

function storedValue(key: string, value: string | null) {
  if (value === null) fail(`unable to parse value of '${key}' - got undefined value`);
  if (isNicSlot(key)) return printNic({ macaddr: newMac(), ...parseNic(value) });
  if (key === 'tags') return [...new Set(splitList(value.toLowerCase()))].toSorted().join(';') || ' ';
  if (key === 'description') return value.trimEnd();
  if (key === 'vmgenid' && value === '1') return randomUUID();
  return value;
}

/** The config keys among a request's parameters, in the form that Proxmox stores. */
export function requestedConfig({ cluster, params }: Call): Config {
  const { cdrom, ...rest } = params;
  const given = Object.entries({ ...rest, ...(cdrom && { ide2: `${cdrom},media=cdrom` }) });
  const keys = given.filter(([key]) => key in VM_CONFIG[cluster.major]);
  return Object.fromEntries(keys.map(([key, value]) => [key, storedValue(key, value)]));
}

export function checkBalloon(config: Config) {
  if (Number(config.balloon ?? 0) > memoryMiB(config))
    fail('balloon value too large (must be smaller than assigned memory)');
}

/** Integers and booleans come back as numbers; all else, `memory` included, as text. */
export function typedConfig(major: 8 | 9, config: Config) {
  const isNumeric = (key: string) => ['integer', 'boolean'].includes(VM_CONFIG[major][key]?.type);
  return Object.fromEntries(
    Object.entries(config).map(([key, value]) => [key, isNumeric(key) ? Number(value) : value]),
  );
}
