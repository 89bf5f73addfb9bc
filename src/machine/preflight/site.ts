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
import { planStorage } from './storages.ts';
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

/** Without a template it still checks all that does not depend on one. */
export async function surveySite(
  survey: Survey,
  node: ClusterNode,
  findings: Findings,
): Promise<Site | undefined> {
  const { api, templates } = survey;
  // Proxmox measures every storage for its listing, so what does not depend on that is checked meanwhile.
  const [storageListing, bridgeListing] = [listStorages(api, node.node), listBridges(api, node.node)];
  const template =
    templates.find((copy) => copy.node === node.node) ??
    (await Promise.all([storageListing, bridgeListing]).then(([storages]) =>
      reachableCopy(survey, node.node, storages, findings),
    ));
  const base = template?.config ?? {};
  const hardware = new HardwarePlan(survey, base);
  if (template) {
    findings.add(...hardware.problems, ...capacityProblems(node, hardware.result, survey.hasChoice));
  }

  const [{ seedStorage, isFullClone }] = await Promise.all([
    storageListing.then((storages) =>
      planStorage(
        { node: node.node, storages },
        survey.settings,
        { base, changes: hardware.changes },
        findings,
      ),
    ),
    bridgeListing.then((bridges) =>
      checkBridges({ node: node.node, bridges }, { template: base, result: hardware.result }, findings),
    ),
    checkPciMappings(api, node.node, hardware.result, findings),
    survey.requireOnVm(privilegesFor(hardware), findings),
    // The order of starting is the host's business as well as the VM's.
    hardware.changes.startup && findings.require('/', ['Sys.Modify']),
    template && findings.require(`/vms/${template.vmid}`, ['VM.Audit', 'VM.Clone']),
  ]);
  if (template && !base.template && !isFullClone) {
    findings.add(`template: VM ${template.vmid} is not a template; convert it, or set full-clone`);
  }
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
