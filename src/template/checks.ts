import { Findings } from '../machine/preflight/findings.ts';
import { checkBridges } from '../machine/preflight/devices.ts';
import { candidateNodes, choosePool } from '../machine/preflight/preflight.ts';
import { SEED_PRIVILEGES, TEMPLATE_PRIVILEGES } from '../machine/preflight/privileges.ts';
import { chooseStorage, DISK_STORAGE } from '../machine/preflight/storages.ts';
import { nameProblems } from '../machine/record.ts';
import type { Settings } from '../options/table.ts';
import { newVmPath, Permissions } from '../proxmox/access.ts';
import type { Api } from '../proxmox/api.ts';
import { listBridges, listClusterVms, listNodes, proxmoxVersion } from '../proxmox/cluster.ts';
import { formatProperties } from '../proxmox/property-string.ts';
import { listStorages } from '../proxmox/storage.ts';
import { listVms } from '../proxmox/vms.ts';

export interface TemplateSite {
  node: string;
  pool?: string;
  diskStorage: string;
  importStorage: string;
  nic: string;
}

const IMPORT_STORAGE = {
  content: 'import',
  privileges: [...SEED_PRIVILEGES, 'Datastore.Audit'],
  option: 'iso-storage',
};

/** Preflight for a template: where it will be made, or all that stands in the way. */
export async function checkTemplateSite(
  api: Api,
  settings: Settings,
  { name, downloads }: { name: string; downloads: boolean },
): Promise<TemplateSite> {
  const findings = new Findings(new Permissions(api), api.identity);
  const [version, nodes, vms] = await Promise.all([proxmoxVersion(api), listNodes(api), listClusterVms(api)]);
  if (version < 8.4) {
    findings.add(`Proxmox VE ${version} cannot import a disk image with a token; 8.4 and later can`);
  }
  if (settings.node && settings.node.length > 1) {
    findings.add('node: a template is made on one node; run this once for each');
  }
  const node = candidateNodes(settings.node, nodes, [], findings)[0]?.node;
  if (!node) findings.add('there is no online node to make the template on');
  findings.add(...nameProblems(name));
  findings.throwIfAny();
  const pool = await choosePool(api, settings.resourcePool, { vms }, findings);
  return checkNode(api, settings, { node: String(node), name, downloads }, pool, findings);
}

async function checkNode(
  api: Api,
  settings: Settings,
  { node, name, downloads }: { node: string; name: string; downloads: boolean },
  pool: string | undefined,
  findings: Findings,
): Promise<TemplateSite> {
  const [storages, bridges, neighbours] = await Promise.all([
    listStorages(api, node),
    listBridges(api, node),
    listVms(api, node),
  ]);
  const where = { node, storages, bridges };
  const namesake = neighbours.find((vm) => vm.template && vm.name?.toLowerCase() === name.toLowerCase());
  if (namesake) {
    findings.add(
      `${node} already has a template named ${name} (VMID ${namesake.vmid}); use that, or choose another --name`,
    );
  }

  const usable = bridges.map(({ iface }) => iface).sort();
  const usual = usable.find((iface) => iface.startsWith('vmbr')) ?? usable[0] ?? 'vmbr0';
  const { bridge = usual, vlan, mtu, firewall } = settings;
  if (!settings.bridge && usable.length > 1) {
    api.report('info', `Using the bridge ${bridge}; --bridge names another`);
  }
  const nic = formatProperties({ '': 'virtio', bridge, tag: vlan, mtu, firewall: firewall || undefined });
  const [diskStorage, importStorage] = await Promise.all([
    chooseStorage(where, settings.storage, DISK_STORAGE, findings),
    chooseStorage(where, settings.isoStorage, IMPORT_STORAGE, findings),
    checkBridges(where, { template: {}, result: { net0: nic } }, findings),
    findings.require(newVmPath(pool), TEMPLATE_PRIVILEGES, '/vms'),
    downloads && checkDownloading(node, findings),
  ]);
  findings.throwIfAny();
  return { node, pool, diskStorage, importStorage, nic };
}

async function checkDownloading(node: string, findings: Findings): Promise<void> {
  const isAdministrator = await findings.permissions.has('/', 'Sys.Audit', 'Sys.Modify');
  if (!isAdministrator) await findings.require(`/nodes/${node}`, ['Sys.AccessNetwork']);
}
