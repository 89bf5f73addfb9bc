// Whether one node can host the clone, and with what.
import type { Settings } from '../../options/table.ts';
import type { Api } from '../../proxmox/api.ts';
import { listBridges, type ClusterNode } from '../../proxmox/cluster.ts';
import { listStorages, type Storage } from '../../proxmox/storage.ts';
import { drivesOf, memoryOf, type VmConfig } from '../../proxmox/vm-config.ts';
import { HardwarePlan } from '../hardware.ts';
import { checkBridges, checkPciMappings } from './devices.ts';
import type { Findings } from './findings.ts';
import { privilegesFor } from './privileges.ts';
import { checkStorage, chooseStorage, DISK_STORAGE, SEED_STORAGE } from './storages.ts';
import type { Template } from './templates.ts';

export interface Site {
  node: ClusterNode;
  template: Template;
  seedStorage: string;
  isFullClone: boolean;
}

export interface Survey {
  api: Api;
  settings: Settings;
  usesAgent: boolean;
  templates: readonly Template[];
  /** Checks privileges on the VM to be. */
  requireOnVm(privileges: readonly string[], findings: Findings): Promise<unknown>;
  /** With one node named, overcommitting its memory is the user's decision. */
  hasChoice: boolean;
}

/** Storages that cannot make linked clones. */
const THICK_TYPES = ['lvm', 'iscsi', 'iscsidirect'];

/** Without a template it still checks all that does not depend on one. */
export async function surveySite(
  survey: Survey,
  node: ClusterNode,
  findings: Findings,
): Promise<Site | undefined> {
  const { api, settings, templates } = survey;
  const [storages, bridges] = await Promise.all([listStorages(api, node.node), listBridges(api, node.node)]);
  const where = { node: node.node, storages, bridges };
  const template =
    templates.find((copy) => copy.node === node.node) ??
    (await reachableCopy(survey, node.node, storages, findings));
  const base = template?.config ?? {};
  const hardware = new HardwarePlan(survey, base);

  const sources = drivesOf(base).filter(({ kind, bus }) => kind !== 'cdrom' && bus !== 'unused');
  const isThick = sources.some(({ storage }) =>
    THICK_TYPES.includes(storages.find((entry) => entry.storage === storage)?.type ?? ''),
  );
  const isFullClone = settings.fullClone || settings.storage !== undefined || isThick;
  const written = new Set([
    ...(settings.storage ? [settings.storage] : sources.map(({ storage }) => storage)),
    ...drivesOf(hardware.changes).map(({ kind, storage }) => (kind === 'disk' ? storage : undefined)),
  ]);
  if (template) {
    findings.add(...hardware.problems, ...capacityProblems(node, hardware.result, survey.hasChoice));
    if (!base.template && !isFullClone) {
      findings.add(`template: VM ${template.vmid} is not a template; convert it, or set full-clone`);
    }
  }

  const [seedStorage] = await Promise.all([
    chooseStorage(where, settings.isoStorage, SEED_STORAGE, findings),
    ...[...written].map((storage) => storage && checkStorage(where, storage, DISK_STORAGE, findings)),
    checkBridges(where, { template: base, result: hardware.result }, findings),
    checkPciMappings(api, node.node, hardware.result, findings),
    survey.requireOnVm(privilegesFor(hardware), findings),
    // The order of starting is the host's business as well as the VM's.
    hardware.changes.startup && findings.require('/', ['Sys.Modify']),
    template && findings.require(`/vms/${template.vmid}`, ['VM.Audit', 'VM.Clone']),
  ]);
  return template && { node, template, seedStorage, isFullClone };
}

/** Proxmox clones to another node only from shared storage to shared storage. */
async function reachableCopy(
  { templates, settings }: Survey,
  node: string,
  storages: readonly Storage[],
  findings: Findings,
): Promise<Template | undefined> {
  const isShared = (name: string | undefined): boolean =>
    !name || storages.some(({ storage, shared }) => storage === name && shared);
  const copy = templates.find(({ config }) => drivesOf(config).every(({ storage }) => isShared(storage)));
  if (copy && isShared(settings.storage)) return copy;
  if (copy) {
    findings.add(
      `${node} has no copy of the template, and cloning from ${copy.node} needs a shared storage, which ${settings.storage} is not`,
    );
  } else if (templates.length > 0) {
    // Proxmox does not list a storage to those without rights on it, so whether it is shared is then unknown.
    const unlisted = templates
      .flatMap(({ config }) => drivesOf(config).flatMap(({ storage }) => storage ?? []))
      .filter((name) => !storages.some(({ storage }) => storage === name));
    for (const name of new Set(unlisted)) {
      const path = `/storage/${name}`;
      if (!(await findings.permissions.has(path, 'Datastore.AllocateSpace'))) {
        await findings.require(path, ['Datastore.Audit']);
      }
    }
    findings.add(
      `${node} has no copy of the template, whose disks or ISO are not on a storage that ${node} shares`,
    );
  }
  return undefined;
}

function capacityProblems(
  { node, mem, maxmem, maxcpu }: ClusterNode,
  config: VmConfig,
  hasChoice: boolean,
): string[] {
  const cpus = Number(config.sockets ?? 1) * Number(config.cores ?? 1);
  const freeMiB = maxmem && mem !== undefined ? Math.floor((maxmem - mem) / 2 ** 20) : Infinity;
  const problems: string[] = [];
  if (maxcpu && cpus > maxcpu) problems.push(`${node} has ${maxcpu} CPUs, fewer than the VM's ${cpus}`);
  if (hasChoice && freeMiB < memoryOf(config)) {
    problems.push(
      `${node} has ${freeMiB} MiB of memory free, less than the VM's ${memoryOf(config)} MiB (name it alone as node to overcommit)`,
    );
  }
  return problems;
}
