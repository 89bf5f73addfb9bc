import { networkInterfaces } from 'node:os';
import { lookup } from 'node:dns/promises';
import { hostOfNode } from '../../address/node-reader.ts';
import { networkConfig } from '../../cloud-init/network-config.ts';
import { seedImage } from '../../cloud-init/seed.ts';
import { userDataParts, type Part } from '../../cloud-init/user-data.ts';
import { uploadFile } from '../../proxmox/storage.ts';
import { macOf, nicSlotsOf, type VmConfig } from '../../proxmox/vm-config.ts';
import { usableAddress } from '../../support/ip.ts';
import { uploadName } from '../marker.ts';
import type { Clone } from './clone.ts';
import type { Job } from './job.ts';
import type { Plan } from './plan.ts';
import { staticAddresses } from './vmid.ts';

const MOST_ANNOUNCEMENTS = 32;

export function userDataOf(plan: Plan, announceTo: readonly string[]): Part[] {
  const { settings } = plan;
  return userDataParts({
    own: plan.ownUserData,
    sshUser: settings.sshUser,
    authorizedKeys: [plan.userKey.publicKey, ...settings.sshAuthorizedKey.flat()],
    hostKey: plan.hostKey,
    firstBoot: { standIn: plan.usesAgent, announceTo, lifetimeSeconds: Math.ceil(settings.timeout / 1000) },
  });
}

/** Builds the seed for the VM as it will be, uploads it, and returns its volume. */
export async function uploadSeed(job: Job, { vm, site }: Clone, config: VmConfig): Promise<string> {
  const { api, record, settings } = job;
  const data = seedImage({
    instanceId: record.id,
    hostname: record.name,
    userData: userDataOf(job, await neighboursToGreet(job, vm.node)),
    networkConfig:
      job.ownNetwork?.text ??
      networkConfig({
        nics: nicSlotsOf(config).map((slot) => ({ slot, mac: macOf(config[slot]) ?? '' })),
        primary: settings.networkInterface,
        addresses: staticAddresses(settings, vm.vmid).map(({ address, prefix }) => `${address}/${prefix}`),
        gateways: settings.gateway,
        nameservers: settings.nameserver,
        searchDomains: settings.searchDomain,
      }),
  });
  const filename = uploadName('seed', record.id, settings.timeout, 'iso');
  const volume = `${site.seedStorage}:iso/${filename}`;
  record.seeds = [{ node: vm.node, volume }];
  await uploadFile(api, { node: vm.node, storage: site.seedStorage }, { content: 'iso', filename, data });
  return volume;
}

/** Our own addresses, and the node's if we read its table. The guest sends only to those on its own subnet. */
async function neighboursToGreet({ api, settings, needsDiscovery }: Job, node: string): Promise<string[]> {
  if (!needsDiscovery || !settings.ipSources.includes('arp')) return [];
  const ofNode = settings.nodeSshUser
    ? await lookup(await hostOfNode(api, node, settings), { all: true }).catch(() => [])
    : [];
  const own = Object.values(networkInterfaces()).flatMap(
    (entries) => entries?.filter(({ internal }) => !internal) ?? [],
  );
  const addresses = [...ofNode, ...own].flatMap(({ address }) => usableAddress(address) ?? []);
  return [...new Set(addresses)].slice(0, MOST_ANNOUNCEMENTS);
}
