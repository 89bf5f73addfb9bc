import { parseEach } from '../../options/parse.ts';
import type { Options } from '../../options/table.ts';
import { agentPrivilege, LIFE_CYCLE_PRIVILEGES, SEED_PRIVILEGES, TEMPLATE_PRIVILEGES } from './privileges.ts';

/** Shell commands that give an empty Proxmox a token with the least that templates and machines need. */
export function setUpScript(options: Options): string {
  const {
    resourcePool: pool = 'machines',
    storage = 'local-lvm',
    bridge = 'vmbr0',
    isoStorage: seeds = 'machine-seeds',
  } = parseEach(options).settings;
  const onVms = [
    ...new Set([
      ...LIFE_CYCLE_PRIVILEGES,
      ...TEMPLATE_PRIVILEGES,
      'VM.Clone',
      'VM.Config.Cloudinit',
      'Pool.Audit',
    ]),
  ].sort();
  const grant = (path: string, role: string, privileges: string[]): string =>
    `pveum role add ${role} --privs "${privileges.join(',')}"\npveum acl modify ${path} --roles ${role} --users $user`;
  return `# No token is set yet. To make one, run this as root on a Proxmox VE 8 or 9 node.
# It is for disks on ${storage} and the bridge ${bridge}; give doctor --storage or --bridge for others.
user=docker-machine@pve
pveum user add $user

# The token sees and changes only the VMs in this pool. Templates go there too:
# add one that you have already with "pveum pool modify ${pool} --vms VMID".
pveum pool add ${pool}
agent=${agentPrivilege(9)}
if pveversion | grep -q 'pve-manager/8'; then agent=${agentPrivilege(8)}; fi
${grant(`/pool/${pool}`, 'DockerMachineVMs', [...onVms, '$agent'])}
${grant(`/storage/${storage}`, 'DockerMachineDisks', ['Datastore.AllocateSpace'])}
${grant(`/sdn/zones/localnetwork/${bridge}`, 'DockerMachineNetwork', ['SDN.Use'])}

# Seeds get a storage of their own. Deleting one takes Datastore.Allocate, which could delete any disk
# on the same storage; and whoever may use a storage's ISOs can read the secrets in a seed.
# "template create" keeps its image there too, which older versions have no content type for.
pvesm add dir ${seeds} --path /var/lib/${seeds} --content iso,import ||
  pvesm add dir ${seeds} --path /var/lib/${seeds} --content iso
${grant(`/storage/${seeds}`, 'DockerMachineSeeds', [...SEED_PRIVILEGES, 'Datastore.Audit'])}

# Only for "template create" with a name or URL: lets the nodes download the image.
${grant('/nodes', 'DockerMachineDownload', ['Sys.AccessNetwork'])}

# The user has no other rights, so its token need not be separated from it. Set PVE_TOKEN_ID to the
# full-tokenid that this prints, PVE_TOKEN_SECRET to the value and PVE_URL to the node, and run doctor again.
pveum user token add $user driver --privsep 0`;
}
