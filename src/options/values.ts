// Parsers of plain values. Each takes trimmed text and throws what it expected.

export interface Range {
  first: number;
  last: number;
}

const VMID_LIMITS: Range = { first: 100, last: 999_999_999 };
export const MOST_ITEMS = 256;
const LONGEST_TIMEOUT_MS = 24 * 3_600_000;

export function text(value: string): string {
  return value;
}

export function matching(pattern: RegExp, expected: string): (value: string) => string {
  return (value) => {
    if (!pattern.test(value)) throw new Error(`expected ${expected}`);
    return value;
  };
}

export function lowerCased<T>(parse: (value: string) => T): (value: string) => T {
  return (value) => parse(value.toLowerCase());
}

/** The name of a node, storage, bridge or mapping. Nothing in it means anything in a URL or property string. */
export const identifier = matching(/^\w[\w.-]{0,127}$/, 'a name of letters, digits, ".", "_" and "-"');

export function yesOrNo(value: string): boolean {
  if (/^(?:true|yes|on|1)$/i.test(value)) return true;
  if (/^(?:false|no|off|0)$/i.test(value)) return false;
  throw new Error('expected true or false');
}

/** Where 0 has no meaning it counts as unset, which is how clients send a number that nobody gave. */
export function wholeNumber(least: number, most: number): (value: string) => number | undefined {
  return (value) => {
    const number = /^\d+$/.test(value) ? Number(value) : NaN;
    if (number === 0) return undefined;
    if (!(number >= least && number <= most)) {
      throw new Error(`expected a whole number from ${least} to ${most}`);
    }
    return number;
  };
}

const MIB_IN: Record<string, number> = { m: 1, g: 1024, t: 1024 ** 2 };

/** Units are binary however they are spelled, as everywhere in Proxmox. */
export function mebibytes(value: string, bareUnit: 'm' | 'g'): number {
  const [, amount, unit = bareUnit] =
    /^(\d{1,9}(?:\.\d+)?)\s*(?:([mgt])(?:i?b|i)?)?$/.exec(value.toLowerCase()) ?? [];
  if (amount === undefined) {
    throw new Error(
      `expected a size such as 512M or 4G (a bare number is ${bareUnit === 'm' ? 'MiB' : 'GiB'})`,
    );
  }
  return Math.ceil(Number(amount) * (MIB_IN[unit] ?? 1));
}

export function memorySize(value: string): number | undefined {
  const size = mebibytes(value, 'm');
  if (size > 0 && size < 16) throw new Error(`expected at least 16 MiB; for gibibytes write ${size}G`);
  return size || undefined;
}

export function diskSize(value: string): number | undefined {
  return mebibytes(value, 'g') || undefined;
}

export function durationMs(value: string): number | undefined {
  const compact = value.toLowerCase().replace(/\s+/g, '');
  const number = String.raw`(\d+(?:\.\d+)?)`;
  const parts = new RegExp(
    `^(?:${number}h(?:ours?)?)?(?:${number}m(?:in(?:ute)?s?)?)?(?:${number}(?:s(?:ec(?:ond)?s?)?)?)?$`,
  ).exec(compact);
  const [hours = 0, minutes = 0, seconds = 0] = (parts ?? []).slice(1).map((part) => Number(part ?? 0));
  const ms = Math.round(((hours * 60 + minutes) * 60 + seconds) * 1000);
  if (!parts || ms > LONGEST_TIMEOUT_MS) {
    throw new Error('expected seconds, or a time such as 90s or 15m, up to 24h');
  }
  return ms || undefined;
}

export function vmidRange(value: string): Range {
  const [, first = NaN, last = NaN] = /^(\d+)\s*[-–]\s*(\d+)$/.exec(value)?.map(Number) ?? [];
  if (!(first >= VMID_LIMITS.first && first <= last && last <= VMID_LIMITS.last)) {
    throw new Error(`expected a range such as 1000-1999, within ${VMID_LIMITS.first}-${VMID_LIMITS.last}`);
  }
  return { first, last };
}

/** Several values in one text, with commas, semicolons or spaces between them. */
export function separated<T>(parse: (value: string) => T): (value: string) => T[] | undefined {
  return (value) => {
    const items = value.split(/[,;\s]+/).filter(Boolean);
    if (items.length > MOST_ITEMS) throw new Error(`at most ${MOST_ITEMS} values`);
    return items.length > 0 ? [...new Set(items.map(parse))] : undefined;
  };
}

export function oneOf<const T extends string>(...choices: T[]): (value: string) => T {
  return (value) => {
    const choice = choices.find((candidate) => candidate === value.toLowerCase());
    if (!choice) throw new Error(`expected ${choices.join(', ')}`);
    return choice;
  };
}

type Fields = Record<string, (value: string) => unknown>;

/** `key=value,key=value`. A first item without a key belongs to the first field. */
export function fields<F extends Fields>(value: string, parsers: F): { [K in keyof F]?: ReturnType<F[K]> } {
  const keys = Object.keys(parsers);
  const result: Record<string, unknown> = {};
  const items = value.split(',').filter((item) => item.trim());
  for (const [index, item] of items.entries()) {
    const [, typedKey = index === 0 ? keys[0] : '', content = ''] = /^(?:([^=]*)=)?([^]*)$/.exec(item) ?? [];
    const key = typedKey?.trim().toLowerCase() ?? '';
    if (!keys.includes(key) || key in result) {
      throw new Error(`expected each of ${keys.join('=, ')}= at most once`);
    }
    result[key] = parsers[key]?.(content.trim());
  }
  return result as { [K in keyof F]?: ReturnType<F[K]> };
}
