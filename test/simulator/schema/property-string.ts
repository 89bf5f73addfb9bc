export const NIC_MODELS =
  'e1000 e1000-82540em e1000-82544gc e1000-82545em e1000e i82551 i82557b i82559er ne2k_isa ne2k_pci pcnet rtl8139 virtio vmxnet3';

const MODELS = new Set(NIC_MODELS.split(' '));

export type Properties = Record<string, string>;

/** Reads `value,key=value`. Throws Proxmox's complaint if it is malformed. */
export function parseProperties(value: string, defaultKey?: string): Properties {
  const parsed: Properties = {};
  const set = (key: string, item: string) => {
    if (Object.hasOwn(parsed, key)) throw new Error(`duplicate key in comma-separated list property: ${key}`);
    parsed[key] = item;
  };
  for (const part of value.split(',').filter((piece) => piece.trim())) {
    const [, key, item] = /^([^=]+)=(.+)$/.exec(part) ?? [];
    if (key && defaultKey === 'model' && MODELS.has(key)) {
      set('model', key);
      set('macaddr', item);
    } else if (key) set(key === 'volume' && defaultKey === 'file' ? 'file' : key, item);
    else if (part.includes('=')) throw new Error('missing key in comma-separated list property');
    else if (defaultKey) set(defaultKey, part);
    else throw new Error('value without key, but schema does not define a default key');
  }
  return parsed;
}

const print = (first: string, rest: Properties) =>
  [
    first,
    ...Object.keys(rest)
      .toSorted()
      .map((key) => `${key}=${rest[key]}`),
  ].join(',');

export const parseDrive = (value: string) => parseProperties(value, 'file');
export const printDrive = ({ file, ...rest }: Properties) => print(file, rest);
export const parseNic = (value: string) => parseProperties(value, 'model');
export const printNic = ({ model, macaddr, ...rest }: Properties) => print(`${model}=${macaddr}`, rest);

export const isOn = (value?: string) => /^(1|on|yes|true)$/i.test(value ?? '');

const UNITS = ['', 'K', 'M', 'G', 'T'];

export function parseSize(size: string) {
  const unit = /[KMGT]$/.exec(size)?.[0] ?? '';
  return Math.floor(Number.parseFloat(size) * 1024 ** UNITS.indexOf(unit));
}

export function printSize(bytes: number) {
  const power = bytes === 0 ? 0 : UNITS.findLastIndex((_, index) => bytes % 1024 ** index === 0);
  return `${bytes / 1024 ** power}${UNITS[power]}`;
}
