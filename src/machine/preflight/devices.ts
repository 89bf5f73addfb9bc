// Bridges and PCI mappings that a VM needs on its node.
import type { Api } from '../../proxmox/api.ts';
import { listPciMappings, type Bridge } from '../../proxmox/cluster.ts';
import { parseProperties } from '../../proxmox/property-string.ts';
import { nicSlotsOf, type VmConfig } from '../../proxmox/vm-config.ts';
import type { Findings } from './findings.ts';

function nicsOf(config: VmConfig): Record<string, string>[] {
  return nicSlotsOf(config)
    .map((slot) => parseProperties(config[slot]))
    .filter((nic) => nic.bridge);
}

/** Cloning needs the right to use the template's bridges too, even where the clone leaves them at once. */
export async function checkBridges(
  { node, bridges }: { node: string; bridges: readonly Bridge[] },
  configs: { template: VmConfig; result: VmConfig },
  findings: Findings,
): Promise<void> {
  const check = async (
    { bridge, tag }: Record<string, string>,
    { mustExist }: { mustExist: boolean },
  ): Promise<void> => {
    const listed = bridges.find(({ iface }) => iface === bridge);
    // A VNet is listed only to those who may use or audit it, and the listing does not name its zone.
    if (listed?.type === 'vnet') return;
    const isPermitted = await findings.require(`/sdn/zones/localnetwork/${bridge}${tag ? `/${tag}` : ''}`, [
      'SDN.Use',
    ]);
    if (listed || !mustExist) return;
    const hidden = isPermitted
      ? ''
      : ', or is hidden by missing rights (a VNet needs SDN.Use on /sdn/zones/ZONE/VNET)';
    const names = bridges.map(({ iface }) => iface).sort();
    const others = names.length > 0 ? `; visible there: ${names.join(', ')}` : '';
    findings.add(`bridge ${bridge} does not exist on ${node}${hidden}${others}`);
  };
  await Promise.all([
    ...nicsOf(configs.template).map((nic) => check(nic, { mustExist: false })),
    ...nicsOf(configs.result).map((nic) => check(nic, { mustExist: true })),
  ]);
}

export async function checkPciMappings(
  api: Api,
  node: string,
  config: VmConfig,
  findings: Findings,
): Promise<void> {
  const wanted = Object.keys(config)
    .filter((key) => key.startsWith('hostpci'))
    .flatMap((key) => parseProperties(config[key]).mapping ?? []);
  if (wanted.length === 0) return;
  const mappings = await listPciMappings(api);
  for (const name of wanted) {
    const isPermitted = await findings.require(`/mapping/pci/${name}`, ['Mapping.Use']);
    const mapping = mappings.find(({ id }) => id === name);
    if (!mapping && isPermitted) findings.add(`pci-mapping: there is no mapping named ${name}`);
    if (mapping && !mapping.nodes.includes(node)) {
      findings.add(`pci-mapping: ${name} has no device on ${node}`);
    }
  }
}
