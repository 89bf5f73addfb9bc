import type { Api } from '../../proxmox/api.ts';
import { listVms, type ListedVm } from '../../proxmox/vms.ts';
import type { Site } from '../preflight/site.ts';

// Kubernetes makes its random suffixes without vowels.
const RANCHER_SUFFIX =
  /-[b-df-hj-np-tv-z0-9]{5,10}-[b-df-hj-np-tv-z0-9]{5}$|-[0-9a-f]{8,10}-[b-df-hj-np-tv-z0-9]{5}$/;
const GITLAB_SUFFIX = /-\d{10}-[0-9a-f]{8}$/;

/** What is left of a name without the part that differs within a Rancher pool or a numbered fleet. */
export function groupOf(name: string): string {
  const suffix = [RANCHER_SUFFIX, GITLAB_SUFFIX].find((pattern) => pattern.test(name)) ?? /-?\d+(?=\.|$)/;
  return name.replace(suffix, '').toLowerCase() || name;
}

export interface Placement {
  site: Site;
  reason: string;
}

/** The node with the fewest machines of the group; among those, the one with most room. */
export async function place(api: Api, sites: readonly Site[], name: string): Promise<Placement> {
  const [only] = sites;
  if (only && sites.length === 1) return { site: only, reason: 'the only node that fits' };
  const group = groupOf(name);
  const hasStatistics = sites.every(({ node }) => node.maxmem);
  const ranked = await Promise.all(
    sites.map(async (site) => {
      const vms = (await listVms(api, site.node.node)).filter((vm) => !vm.template);
      const members = vms.filter((vm) => groupOf(vm.name ?? '') === group).length;
      return { site, members, ...(hasStatistics ? freeMemory(site) : visibleLoad(vms)) };
    }),
  );
  const best = ranked.reduce((leader, rival) => {
    if (rival.members !== leader.members) return rival.members < leader.members ? rival : leader;
    return rival.room > leader.room ? rival : leader;
  });
  const counts = ranked.map(({ site, members }) => `${site.node.node} ${members}`).join(', ');
  return { site: best.site, reason: `fewest machines of ${group} (${counts}); ${best.roomInWords}` };
}

interface Room {
  room: number;
  roomInWords: string;
}

function gibibytes(bytes: number): string {
  return `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

function freeMemory({ node: { maxmem = 0, mem = 0 } }: Site): Room {
  return { room: maxmem - mem, roomInWords: `${gibibytes(maxmem - mem)} of memory free` };
}

function visibleLoad(vms: readonly ListedVm[]): Room {
  const load = vms.reduce((sum, { maxmem = 0 }) => sum + maxmem, 0);
  return { room: -load, roomInWords: `no node statistics, but its visible VMs take ${gibibytes(load)}` };
}
