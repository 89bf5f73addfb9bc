import type { Settings } from '../options/table.ts';
import type { Api } from '../proxmox/api.ts';
import type { VmRef } from '../proxmox/vms.ts';
import type { AgentGate } from './agent-gate.ts';
import { agentSource } from './agent.ts';
import { localNeighbourSource, nodeNeighbourSource } from './arp.ts';
import { ipamSource, localLeaseSource, nodeLeaseSource } from './dhcp.ts';
import { NodeReader } from './node-reader.ts';
import type { AddressSource } from './source.ts';

/** The sources that the settings ask for, for one search. */
export function sourcesFor(
  api: Api,
  settings: Settings,
  vm: VmRef & { mac: string },
  gate?: AgentGate,
): AddressSource[] {
  const { mac } = vm;
  const node = settings.nodeSshUser && new NodeReader(api, vm.node, settings);
  const byKind = {
    agent: [agentSource(api, vm, mac, gate)],
    dhcp: [
      ipamSource(api, mac),
      localLeaseSource(settings.leaseFile, mac),
      node && nodeLeaseSource(node, settings.leaseFile, mac),
    ],
    arp: [localNeighbourSource(mac), node && nodeNeighbourSource(node, mac)],
  };
  return settings.ipSources.flatMap((kind) => byKind[kind]).filter((source) => source !== undefined);
}
