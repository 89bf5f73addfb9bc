// What we write on Proxmox's side to recognise our own: a line in the VM's notes, and the seed's name.

export const MACHINE_TAG = 'docker-machine';

interface Marker {
  id: string;
  /** A user's clone copies the notes, but not the VMID. */
  vmid: number;
  state: 'creating' | 'ready' | 'kept';
  /** While creating: the time, on Proxmox's clock, by which a live create has moved on. */
  until?: number;
  /** The VM's protection is still the one that it inherited from the template. */
  inheritsProtection?: boolean;
  /** The slots of the disks that it was created with, for a record that was saved too early to know them. */
  diskSlots?: string[];
}

const MARKER_LINE = /docker-machine-driver-pve: format=1 (.*)/;

/** Past its timeout a create still gathers evidence, and may decide to keep the VM. */
const GRACE_MS = 30_000;

export function creatingUntil(startedAt: number, timeoutMs: number): number {
  return startedAt + timeoutMs + GRACE_MS;
}

export function formatMarker({ id, vmid, state, until, inheritsProtection, diskSlots }: Marker): string {
  return [
    `docker-machine-driver-pve: format=1 id=${id} vmid=${vmid} state=${state}`,
    ...(until ? [`until=${new Date(until).toISOString()}`] : []),
    ...(inheritsProtection ? ['protection=inherited'] : []),
    ...(diskSlots ? [`disks=${diskSlots.join(',')}`] : []),
  ].join(' ');
}

export function parseMarker(notes: string | undefined): Marker | undefined {
  const words = MARKER_LINE.exec(notes ?? '')?.[1]?.split(/\s+/) ?? [];
  const fields = Object.fromEntries(words.map((word) => word.split('=')));
  const { id, vmid, state, until = '', protection, disks } = fields;
  if (!id || !['creating', 'ready', 'kept'].includes(state)) return undefined;
  return {
    id,
    vmid: Number(vmid),
    state,
    until: Date.parse(until) || undefined,
    inheritsProtection: protection === 'inherited',
    diskSlots: disks?.split(','),
  };
}

/** Whatever else people wrote in the notes stays. */
export function notesWith(notes: string | undefined, marker: Marker): string {
  const line = formatMarker(marker);
  return MARKER_LINE.test(notes ?? '')
    ? String(notes).replace(MARKER_LINE, line)
    : [notes, line].filter(Boolean).join('\n\n');
}

/** The timeout is part of the name, so that anyone can tell from a file's age that its create is dead. */
export function uploadName(
  purpose: 'seed' | 'image',
  id: string,
  timeoutMs: number,
  extension: string,
): string {
  return `docker-machine-${purpose}-${id}-${Math.ceil(timeoutMs / 1000)}s.${extension}`;
}

export function parseUploadName(volume: string): { id: string; timeoutMs: number } | undefined {
  const [, id, seconds] =
    /^[^:]+:\w+\/docker-machine-(?:seed|image)-([0-9a-f]{32})-(\d+)s\.\w+$/.exec(volume) ?? [];
  return id ? { id, timeoutMs: Number(seconds) * 1000 } : undefined;
}
