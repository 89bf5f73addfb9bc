// Proxmox's `value,key=value` format. It has no quoting, so a separator inside a value is refused.

export type Properties = Record<string, string | number | boolean | undefined>;

/** An item without a key is filed under `bareKey`. */
export function parseProperties(text: string | undefined, bareKey: string = ''): Record<string, string> {
  const items = (text ?? '').split(',').filter(Boolean);
  return Object.fromEntries(
    items.map((item) => {
      const split = item.indexOf('=');
      return split < 0 ? [bareKey, item] : [item.slice(0, split), item.slice(split + 1)];
    }),
  );
}

/** The values that are set, as Proxmox wants them: a switch is 0 or 1. */
export function asTexts(properties: Properties): [key: string, text: string][] {
  return Object.entries(properties)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key, String(typeof value === 'boolean' ? Number(value) : value)]);
}

/** The item under the empty key is written bare. */
export function formatProperties(properties: Properties): string {
  return asTexts(properties)
    .map(([key, text]) => {
      if (/[,\n]/.test(text)) {
        throw new Error(`a Proxmox property cannot hold a comma or a line end (${key})`);
      }
      return key ? `${key}=${text}` : text;
    })
    .join(',');
}
