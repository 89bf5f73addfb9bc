import type { TemplateChoice } from '../../options/machine-values.ts';
import type { Api } from '../../proxmox/api.ts';
import { isVmidFree, type ClusterVm } from '../../proxmox/cluster.ts';
import { ignoring } from '../../proxmox/errors.ts';
import { tagsOf, type VmConfig } from '../../proxmox/vm-config.ts';
import { listVms, readConfig, type VmRef } from '../../proxmox/vms.ts';
import type { Findings } from './findings.ts';

export interface Template extends VmRef {
  config: VmConfig;
  pool?: string;
}

type Described = Pick<ClusterVm, 'vmid' | 'name' | 'tags'> & { template?: number | string };

const TEMPLATES_LISTED = 10;

function matches(choice: TemplateChoice, vm: Described): boolean {
  if ('vmid' in choice) return vm.vmid === choice.vmid;
  if (!Number(vm.template)) return false;
  return 'name' in choice
    ? vm.name?.toLowerCase() === choice.name.toLowerCase()
    : tagsOf(vm).includes(choice.tag);
}

function describe(choice: TemplateChoice): string {
  if ('vmid' in choice) return `with VMID ${choice.vmid}`;
  return 'name' in choice ? `named ${choice.name}` : `tagged ${choice.tag}`;
}

/** The template's copies on the online nodes, at most one a node. */
export async function findTemplates(
  api: Api,
  choice: TemplateChoice,
  cluster: { vms: readonly ClusterVm[]; online: readonly string[] },
  findings: Findings,
): Promise<Template[]> {
  const vms = cluster.vms.filter(({ type }) => type === 'qemu');
  const confirm = async (rows: readonly (VmRef & Described)[]): Promise<Template[]> => {
    const wanted = rows.filter((row) => matches(choice, row) && cluster.online.includes(row.node));
    const read = wanted.map(async ({ node, vmid }) => {
      const config = await readConfig(api, { node, vmid }).catch(ignoring('no-such-vm'));
      const pool = vms.find((vm) => vm.vmid === vmid)?.pool;
      return config && matches(choice, { ...config, vmid }) ? [{ node, vmid, pool, config }] : [];
    });
    return (await Promise.all(read)).flat();
  };

  let templates = await confirm(vms);
  if (templates.length === 0 && !('vmid' in choice)) {
    // The cluster's listing learns a new template's name only after ten seconds.
    templates = await confirm((await Promise.all(cluster.online.map((node) => listVms(api, node)))).flat());
  }
  if (templates.length === 0) await explainAbsence(api, choice, vms, findings);
  if (new Set(templates.map(({ node }) => node)).size === templates.length) return templates;
  const all = templates.map(({ vmid, node, config }) => `${vmid} (${config.name}) on ${node}`).sort();
  findings.add(
    `template: several templates on one node are ${describe(choice)}: ${all.join(', ')}; give a VMID, or rename one`,
  );
  return [];
}

async function explainAbsence(
  api: Api,
  choice: TemplateChoice,
  vms: readonly ClusterVm[],
  findings: Findings,
): Promise<void> {
  const listed = vms.find((vm) => matches(choice, vm));
  if (listed) {
    return findings.add(`template: the template ${describe(choice)} is on ${listed.node}, which is offline`);
  }
  if ('vmid' in choice && !(await isVmidFree(api, choice.vmid))) {
    const isPermitted = await findings.require(`/vms/${choice.vmid}`, ['VM.Audit', 'VM.Clone']);
    return findings.add(
      isPermitted
        ? `template: ${choice.vmid} is a container, not a VM`
        : `template: VM ${choice.vmid} exists, but ${api.identity} cannot see it; add it to the token's pool, or grant the rights below`,
    );
  }
  findings.add(`template: there is no template ${describe(choice)}; ${visibleTemplates(vms, api.identity)}`);
}

export function visibleTemplates(vms: readonly ClusterVm[], identity: string): string {
  const visible = vms.filter((vm) => vm.template).map(({ vmid, name }) => `${vmid} (${name})`);
  if (visible.length > 0) {
    return `the visible ones are ${visible.sort().slice(0, TEMPLATES_LISTED).join(', ')}`;
  }
  return (
    `${identity} sees no template at all. Either it lacks VM.Audit (a privilege-separated token needs ` +
    "rights of its own, besides its user's), or the template is not a member of the token's pool. " +
    'If there is none yet, make one with: pve-provision template create'
  );
}
