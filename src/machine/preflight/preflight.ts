import type { Settings } from '../../options/table.ts';
import { newVmPath, Permissions } from '../../proxmox/access.ts';
import type { Api } from '../../proxmox/api.ts';
import {
  isOnline,
  listClusterVms,
  listNodes,
  listPoolNames,
  proxmoxVersion,
  type ClusterNode,
  type ClusterVm,
} from '../../proxmox/cluster.ts';
import { causedBy } from '../../proxmox/errors.ts';
import { Findings } from './findings.ts';
import { agentPrivilege, LIFE_CYCLE_PRIVILEGES } from './privileges.ts';
import { surveySite, type Site, type Survey } from './site.ts';
import { findTemplates, type Template } from './templates.ts';

export interface Preflight {
  findings: Findings;
  version: number;
  pool?: string;
  /** The nodes that can host the clone. */
  sites: Site[];
  visibleVms: readonly ClusterVm[];
}

/** Reads only. Whatever would make a create fail, and can be known beforehand, ends up in the findings. */
export async function preflight(api: Api, settings: Settings, usesAgent: boolean): Promise<Preflight> {
  const findings = new Findings(new Permissions(api), api.identity);
  const [version, nodes, vms] = await Promise.all([proxmoxVersion(api), listNodes(api), listClusterVms(api)]);
  const online = nodes.filter(isOnline).map(({ node }) => node);
  const templates = settings.template
    ? await findTemplates(api, settings.template, { vms, online }, findings)
    : [];
  const pool = await choosePool(api, settings.resourcePool, { vms, suggested: templates[0]?.pool }, findings);

  const requireOnVm: Survey['requireOnVm'] = (privileges, list) =>
    list.require(newVmPath(pool), privileges, '/vms');
  const candidates = candidateNodes(settings.node, nodes, templates, findings);
  const [sites] = await Promise.all([
    surveyNodes(
      { api, settings, usesAgent, templates, requireOnVm, hasChoice: candidates.length > 1 },
      candidates,
      findings,
    ),
    requireOnVm([...LIFE_CYCLE_PRIVILEGES, ...(usesAgent ? [agentPrivilege(version)] : [])], findings),
    settings.ha && findings.require('/', ['Sys.Console']),
  ]);
  return { findings, version, pool, sites, visibleVms: vms };
}

/** The named pool; or, for a caller who may only create VMs in pools, the one that is clearly meant. */
export async function choosePool(
  api: Api,
  named: string | undefined,
  { vms, suggested }: { vms: readonly ClusterVm[]; suggested?: string },
  findings: Findings,
): Promise<string | undefined> {
  const { permissions } = findings;
  if (named) {
    const isDoubtful =
      !vms.some(({ pool }) => pool === named) && (await permissions.has(`/pool/${named}`, 'Pool.Audit'));
    if (isDoubtful && !(await listPoolNames(api)).includes(named)) {
      findings.add(`resource-pool: there is no pool ${named}; create it with: pveum pool add ${named}`);
    }
    return named;
  }
  if (await permissions.has('/vms', 'VM.Allocate')) return undefined;
  if (suggested && (await permissions.has(`/pool/${suggested}`, 'VM.Allocate'))) return suggested;
  const pools = (await permissions.pathsWith('VM.Allocate'))
    .flatMap((path) => /^\/pool\/(.+)/.exec(path)?.[1] ?? [])
    .sort();
  if (pools.length > 1) {
    findings.add(
      `resource-pool: required, as ${api.identity} may create VMs in several pools: ${pools.join(', ')}`,
    );
  }
  return pools[0] ?? suggested;
}

export function candidateNodes(
  named: string[] | undefined,
  nodes: ClusterNode[],
  templates: Template[],
  findings: Findings,
): ClusterNode[] {
  const online = nodes.filter(isOnline);
  if (!named) {
    return templates.length > 0
      ? online.filter(({ node }) => templates.some((copy) => copy.node === node))
      : online.slice(0, 1);
  }
  if (named[0]?.toLowerCase() === 'auto') return online;
  const wanted = named.flatMap((name) => {
    const match = nodes.filter(({ node }) => node.toLowerCase() === name.toLowerCase());
    if (match.length === 0) {
      findings.add(
        `node: there is no node ${name}; the nodes are ${nodes.map(({ node }) => node).join(', ')}`,
      );
    }
    return match;
  });
  if (wanted.length > 0 && !wanted.some(isOnline)) {
    findings.add(`node: ${wanted.map(({ node }) => node).join(', ')} is offline`);
  }
  return wanted.filter(isOnline);
}

/** A node's problems matter only when no node is left. */
async function surveyNodes(
  survey: Survey,
  candidates: readonly ClusterNode[],
  findings: Findings,
): Promise<Site[]> {
  const results = await Promise.all(
    candidates.map(async (node) => {
      const own = findings.fresh();
      const site = await surveySite(survey, node, own).catch((error: unknown) => {
        if (!survey.hasChoice || !causedBy(error, 'unreachable')) throw error;
        own.add(`${node.node} does not answer: ${error.message}`);
      });
      return { node: node.node, own, site: site && own.list.length === 0 ? site : undefined };
    }),
  );
  const sites = results.flatMap(({ site }) => site ?? []);
  for (const { node, own } of results.filter(({ site }) => !site)) {
    if (sites.length === 0) findings.merge(own);
    else survey.api.report('info', `Passing over ${node}: ${own.list.join('; ')}`);
  }
  return sites;
}
