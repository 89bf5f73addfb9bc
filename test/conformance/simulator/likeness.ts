import type { Recording } from './recordings.ts';

type Outcome = Pick<Recording, 'status' | 'reason' | 'headers' | 'body'> & { exitstatus?: string };

/** What differs between any two runs, or names a line of Proxmox's source. */
const INCIDENTAL: [RegExp, string][] = [
  [/ at \/usr\/share\/perl5\/\S+ line \d+\.(\\n)?/g, ''],
  [/UPID:pve(:[\dA-F]{8,9}){3}/g, 'UPID'],
  [/"\/vms\/500[12]":/g, '"POOL MEMBER":'],
  [/BC:24:11(:[\dA-F]{2}){3}/g, 'MAC'],
  [/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, 'UUID'],
  [/[\da-f]{40,64}/g, 'HASH'],
  [/creation-qemu=[\d.]+,ctime=\d+/g, 'META'],
  [/(failed to get address info for: \w+): [\w ]+/g, '$1'],
  [/(malformed JSON string|'\\"' expected)(\\.|[^"])*/g, 'JSON ERROR'],
  [/(clone failed: ).*(interrupted by signal|received interrupt)/g, '$1INTERRUPTED'],
  [/\\n"/g, '"'],
];

/** Answers whose every value is compared. Listings hold statistics, so only their shape is. */
const EXACT = /\/(version|nextid|permissions|config)\/?$/;

/** Keys and types all the way down. A list is the set of its items' shapes. */
function shapeOf(value: unknown): unknown {
  if (Array.isArray(value))
    return [...new Set(value.map((item) => JSON.stringify(shapeOf(item))))].toSorted();
  if (value === null || typeof value !== 'object') return value === null ? null : typeof value;
  const entries = Object.entries(value).toSorted(([a], [b]) => a.localeCompare(b));
  return Object.fromEntries(entries.map(([key, item]) => [key, shapeOf(item)]));
}

/** The parts of an answer that the simulator is held to. */
export function likenessOf({ path }: Recording, { status, reason, headers, body, exitstatus }: Outcome) {
  const { data } = body;
  const exact = status !== 200 || typeof data !== 'object' || data === null || EXACT.test(path);
  const compared = {
    status,
    reason,
    // The recordings kept only the last of a repeated header.
    connection: headers.connection?.split(', ').at(-1),
    body: exact ? body : shapeOf(body),
    state: path.endsWith('/status/current') ? [data?.status, data?.qmpstatus, data?.lock] : undefined,
    exitstatus,
  };
  return JSON.parse(
    INCIDENTAL.reduce(
      (text, [pattern, stable]) => text.replaceAll(pattern, stable),
      JSON.stringify(compared),
    ),
  );
}
