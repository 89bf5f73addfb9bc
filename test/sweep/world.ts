import { formatMarker, uploadName } from '../../src/machine/marker.ts';
import { simulate, watchForLitter } from '../support/harness.ts';

/** The VMID that the machine will get. */
export const VMID = 102;

/** Options that bring in every write of a create. A hung request is given up after a third of the timeout. */
export const FLAGS = {
  'pve-node': 'pve2',
  'pve-memory': '2G',
  'pve-disk-size': '4G',
  'pve-extra-disk': ['size=1G'],
  'pve-iso-storage': 'local',
  'pve-ha': true,
  'pve-timeout': '15s',
};

/** Two nodes, a protected template, and decoys that are as like the machine's own things as they can be. */
export async function worldWithDecoys(version: 8 | 9) {
  const pve = await simulate({
    version,
    nodes: 2,
    template: { cloudInitDrive: 'ide2', config: { protection: 1 } },
    // These tasks outlast the first look at them, and the upload runs on another node than the VM.
    durations: { linkedClone: 250, upload: 250 },
  });
  pve.grant('/', ['Sys.Console']);
  const id = 'd'.repeat(32);
  const config = { tags: 'docker-machine', description: formatMarker({ id, vmid: 100, state: 'creating' }) };
  pve.addVm({ vmid: 100, name: 'web-1', node: 'pve2', pool: pve.pool, running: true, config });
  pve.addVm({ vmid: 101, name: 'web-1' });
  pve.addVolume(`local:iso/${uploadName('seed', id, 15_000, 'iso')}`, { node: 'pve2' });
  pve.addVolume(`shared:${VMID}/vm-${VMID}-disk-9.raw`);
  return { pve, noLitter: watchForLitter(pve) };
}
