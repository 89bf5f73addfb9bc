import { ALL_PRIVILEGES } from '../../simulator/cluster/access.ts';
import { apiClient, startSimulator } from '../../simulator/index.ts';
import type { Token, VmSpec } from '../../simulator/index.ts';
import { leastPrivileges } from '../../simulator/world.ts';
import type { Major, Recording } from './recordings.ts';
import { ISO } from './requests.ts';

export type Stage = Awaited<ReturnType<typeof setStage>>;

const TEMPLATE: VmSpec = {
  disk: { size: '1500M' },
  config: {
    rng0: 'source=/dev/urandom',
    meta: 'creation-qemu=7.2.22,ctime=1',
    scsi1: 'none,media=cdrom',
    kvm: 0,
  },
};

function qcow2Header(virtualSize: number) {
  const header = Buffer.alloc(32);
  header.write('QFI\xFB', 'latin1');
  header.writeBigUInt64BE(BigInt(virtualSize), 24);
  return header;
}

/** A simulator set up as the recorded Proxmox was. */
export async function setStage(major: Major) {
  const pve = await startSimulator({
    version: major,
    nodes: [{ name: 'pve', cpus: 2 }],
    template: TEMPLATE,
    durations: { listingLag: Infinity, vmLockWait: 50 },
    guests: ({ vmid }) => ({ agent: 'silent', ignoresShutdown: vmid === 5002 }),
  });
  const probeGrants = leastPrivileges(pve.cluster);
  const everyVmPrivilege = ALL_PRIVILEGES[major].filter((privilege) => privilege.startsWith('VM.'));
  pve.grant('/pool/rancher', everyVmPrivilege);
  pve.grant('/sdn/zones/localnetwork/vmbr0', ['SDN.Audit']);
  pve.addStorage({ id: 'second', content: ['images'] });
  pve.addStorage({ id: 'noiso', content: ['images'] });
  pve.addPool('other');
  pve.addVolume('local:import/debian.qcow2');
  pve.cluster.access.passwords.set('rec@pve', 'throw-away-1');
  pve.offerDownload('http://127.0.0.1:18080/seed.iso', ISO);
  pve.offerDownload('http://127.0.0.1:18080/tiny.qcow2', qcow2Header(64 * 2 ** 20));
  const tokens: Record<string, Token> = {
    driver: pve.tokens.driver,
    root: pve.tokens.admin,
    privsep: pve.addToken('rancher@pve!privsep'),
    nopriv: pve.addToken('nopriv@pve!token'),
    invalid: { id: pve.tokens.driver.id, secret: 'wrong' },
  };

  /** The probe token holds every privilege but the one in its case's name. */
  function tokenFor({ auth, case: name }: Recording) {
    if (auth !== 'probe') return auth ? tokens[auth] : null;
    const probe = pve.addToken('probe@pve!probe', probeGrants);
    for (const path in probeGrants) pve.revoke(path, [name.split('-')[2]], probe.id);
    return probe;
  }

  const driver = apiClient(pve);
  const remove = async (vmid: number) => pve.cluster.vms.has(vmid) && (await pve.deleteVm(vmid));
  return {
    pve,
    driver,
    tokenFor,
    remove,
    /** Values of the recorded run, such as UPIDs, to those of this one. */
    replacements: new Map<string, string>(),
    /** Replaces the VM with a fresh clone of the template. */
    async clone(newid: number, config?: VmSpec['config']) {
      await remove(newid);
      await driver.run('POST', '/nodes/pve/qemu/9000/clone', {
        newid,
        name: `rec-${newid}`,
        pool: 'rancher',
      });
      if (config) pve.editVm(newid, config);
    },
  };
}
