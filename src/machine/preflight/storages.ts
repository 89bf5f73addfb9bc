import type { Settings } from '../../options/table.ts';
import { holds, type Storage } from '../../proxmox/storage.ts';
import { drivesOf, type VmConfig } from '../../proxmox/vm-config.ts';
import type { Findings } from './findings.ts';
import { SEED_PRIVILEGES } from './privileges.ts';

interface NodeStorages {
  node: string;
  storages: readonly Storage[];
}

/** Storages that cannot make linked clones. */
const THICK_TYPES = ['lvm', 'iscsi', 'iscsidirect'];

/** Settles the kind of clone and the seed's storage, and checks every storage that a create writes to. */
export async function planStorage(
  where: NodeStorages,
  settings: Settings,
  { base, changes }: { base: VmConfig; changes: VmConfig },
  findings: Findings,
): Promise<{ seedStorage: string; isFullClone: boolean }> {
  const sources = drivesOf(base).filter(({ kind, bus }) => kind !== 'cdrom' && bus !== 'unused');
  const isThick = sources.some(({ storage }) =>
    THICK_TYPES.includes(where.storages.find((entry) => entry.storage === storage)?.type ?? ''),
  );
  const written = new Set([
    ...(settings.storage ? [settings.storage] : sources.map(({ storage }) => storage)),
    ...drivesOf(changes).map(({ kind, storage }) => (kind === 'disk' ? storage : undefined)),
  ]);
  const [seedStorage] = await Promise.all([
    chooseStorage(where, settings.isoStorage, SEED_STORAGE, findings),
    ...[...written].map((storage) => storage && checkStorage(where, storage, DISK_STORAGE, findings)),
  ]);
  return { seedStorage, isFullClone: settings.fullClone || settings.storage !== undefined || isThick };
}

/** Checks that a storage can take that content on the node, and that the caller may put it there. */
async function checkStorage(
  { node, storages }: NodeStorages,
  name: string,
  need: { content: string; privileges: readonly string[] },
  findings: Findings,
): Promise<void> {
  const path = `/storage/${name}`;
  const storage = storages.find((candidate) => candidate.storage === name);
  // Proxmox lists only what the caller may audit or allocate space on, so unlisted need not mean absent.
  const seeing = storage || need.privileges.includes('Datastore.AllocateSpace') ? [] : ['Datastore.Audit'];
  const isPermitted = await findings.require(path, [...need.privileges, ...seeing]);
  const others = storages
    .filter((other) => other.active && holds(other, need.content))
    .map((other) => other.storage);
  const instead = others.length > 0 ? `; usable there: ${others.join(', ')}` : '';
  if (!storage) {
    findings.add(
      `storage ${name} does not exist on ${node}${isPermitted ? '' : ', or is hidden by missing rights'}${instead}`,
    );
  } else if (!storage.active) findings.add(`storage ${name} is disabled or not active on ${node}${instead}`);
  else if (!holds(storage, need.content)) {
    findings.add(`storage ${name} does not take "${need.content}" content${instead}`);
  }
}

/** The named storage, or else the best one that passes the check. */
export async function chooseStorage(
  where: NodeStorages,
  named: string | undefined,
  need: { content: string; privileges: readonly string[]; option: string },
  findings: Findings,
): Promise<string> {
  // Deleting a file takes Datastore.Allocate, which reaches every disk on the storage, so one without disks is safer.
  const risk = (storage: Storage): number => Number(holds(storage, 'images'));
  const usable = where.storages
    .filter((storage) => storage.active && holds(storage, need.content))
    .sort((a, b) => risk(a) - risk(b) || a.storage.localeCompare(b.storage))
    .map(({ storage }) => storage);
  const candidates = named ? [named] : usable;
  for (const name of candidates.length > 1 ? candidates : []) {
    if (await findings.permissions.has(`/storage/${name}`, ...need.privileges)) return name;
  }
  const [first = ''] = candidates;
  if (first) await checkStorage(where, first, need, findings);
  else {
    findings.add(
      `${where.node} has no active storage for "${need.content}" content that the caller can see; enable that content on one, ` +
        `and grant ${['Datastore.Audit', ...need.privileges].join(', ')} on it (${need.option} names it)`,
    );
    // Every installation starts with this one, so it is the likeliest to be hidden.
    if (!where.storages.some(({ storage }) => storage === 'local')) {
      await findings.require('/storage/local', ['Datastore.Audit', ...need.privileges]);
    }
  }
  return first;
}

const SEED_STORAGE = { content: 'iso', privileges: SEED_PRIVILEGES, option: 'iso-storage' };
export const DISK_STORAGE = { content: 'images', privileges: ['Datastore.AllocateSpace'], option: 'storage' };
