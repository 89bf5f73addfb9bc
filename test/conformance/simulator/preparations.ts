import { vi } from 'vitest';
import { digestOf } from '../../simulator/cluster/vm.ts';
import { apiClient } from '../../simulator/index.ts';
import type { Recording } from './recordings.ts';
import { ISO } from './requests.ts';
import type { Stage } from './stage.ts';

type Preparation = (stage: Stage, recording: Recording) => unknown;

const upidIn = ({ path }: Recording) => /UPID.*:/.exec(decodeURIComponent(path))![0];
const edit =
  (vmid: number, config: Record<string, string | number | null>): Preparation =>
  ({ pve }) =>
    pve.editVm(vmid, config);
const clone =
  (vmid: number, config?: Record<string, string | number | null>): Preparation =>
  (stage) =>
    stage.clone(vmid, config);
const start =
  (vmid: number): Preparation =>
  ({ pve }) =>
    pve.startVm(vmid);
const addIso =
  (name: string): Preparation =>
  ({ pve }) =>
    pve.addVolume(`local:iso/${name}`, { bytes: ISO });
const refresh: Preparation = ({ pve }) => pve.refreshListings();
const all =
  (...steps: Preparation[]): Preparation =>
  async (stage, recording) => {
    for (const step of steps) await step(stage, recording);
  };

const agentUp =
  (vmid: number): Preparation =>
  async ({ pve }) => {
    const guest = pve.guests.get(vmid);
    await guest.set({ agent: 'installed' });
    await guest.until(() => guest.reached('agent'));
  };

const holdClone =
  (newid: number): Preparation =>
  async ({ pve, driver }) => {
    const fault = pve.inject({ match: '/clone', holdTask: 'stub' });
    await driver.send('POST', '/nodes/pve/qemu/9000/clone', { newid, pool: 'rancher', full: 1 });
    await fault.held;
  };

const useHeldClone: Preparation = ({ pve, replacements }, recording) => {
  replacements.set(upidIn(recording), pve.cluster.runningTasks()[0].upid);
};

const withTicket =
  (ticket?: string): Preparation =>
  async ({ pve }, recording) => {
    const login = await apiClient(pve, null).send('POST', '/access/ticket', pve.login);
    recording.requestHeaders = { Cookie: `PVEAuthCookie=${ticket ?? login.data.ticket}` };
  };

/** What the recorder did between the recorded cases, by the case that it came before. */
const BEFORE: Record<string, Preparation> = {
  'privsep-pools-query': refresh,
  'agent-interfaces': agentUp(5001),
  'task-list': clone(5010),
  'config-good-digest': ({ pve, replacements }, { params }) =>
    replacements.set(params.digest, digestOf(pve.vm(5010))),
  'destroy-ok': addIso('rec-5001.iso'),
  'config-iso-no-media-cdrom': addIso('rec-a.iso'),
  'agent-set-to-0-vm-stopped': clone(5002, { agent: 0 }),
  'config-net-without-mac': clone(5010),
  'tags-capitals': edit(5010, { net1: null }),
  'agent-set-to-0': start(5002),
  'priv-without-VM.Allocate-destroy': all(clone(5100), addIso('rec-priv.iso')),
  'priv-without-VM.Clone-clone': ({ remove }) => remove(5100),
  'priv-without-VM.Config.CDROM-attach-iso': clone(5100),
  'stop-during-shutdown': ({ driver }) =>
    driver.send('POST', '/nodes/pve/qemu/5002/status/shutdown', { timeout: 6000 }),
  'shutdown-timeout-forcestop': start(5002),
  'shutdown-timeout-agent-configured-not-running': all(edit(5002, { agent: 1 }), start(5002)),
  'destroy-protected': edit(5002, { protection: 1 }),
  'start-too-many-cores': edit(5002, { cores: 64 }),
  'sdn-ipam-status-no-privilege': all(({ pve }) => pve.addVnet(), clone(5200)),
  'sdn-config-net': ({ pve }) => pve.grant('/sdn/zones/simple1', ['SDN.Use', 'SDN.Audit']),
  'priv-without-Datastore.AllocateSpace-clone': ({ remove }) => remove(5100),
  'priv-without-Datastore.AllocateSpace-resize': clone(5100),
  'sdn-start': ({ remove }) => remove(5201),
  'priv-without-SDN.Use-clone': ({ remove }) => remove(5100),
  'priv-without-SDN.Use-net': clone(5100),
  'ticket-get': withTicket(),
  'ticket-post-without-csrf': withTicket(),
  'ticket-invalid': withTicket('PVE:rec@pve:0::forged'),
  'resources-right-after-clone': all(
    ({ remove }) => Promise.all([5002, 5010, 5100].map(remove)),
    refresh,
    clone(5020),
  ),
  'clone-template-with-cloudinit-drive': async ({ driver }) => {
    const config = { ide2: 'local:cloudinit', scsi1: 'local:iso/rec-dl.iso,media=cdrom' };
    const notes = { tags: 'tpl', description: 'template notes', onboot: 1, protection: 1 };
    await driver.send('PUT', '/nodes/pve/qemu/5210/config', { ...config, ...notes });
    await driver.run('POST', '/nodes/pve/qemu/5210/template');
  },
  'config-after-replace-cloudinit-drive': edit(5211, { protection: 0 }),
  'agent-key-absent-vm-stopped': edit(5020, { agent: null }),
  'agent-key-absent': start(5020),
  // VM 5200 belonged to another thread, which on 8 had not started it yet.
  'node-qemu-list-right-after-clone': ({ pve }) => pve.cluster.major === 8 && pve.stopVm(5200),
  'sdn-agent-interfaces': all(({ pve }) => pve.cluster.major === 8 && pve.startVm(5200), agentUp(5200)),
  'status-4s-after-reboot': async ({ pve }) => {
    await vi.waitUntil(() => pve.vm(5200).run, 30_000);
    await pve.tasksFinished();
  },
  reboot: ({ pve }) => (pve.durations.rebootGap = 1500),
  'destroy-right-after-stop': ({ pve }) => pve.stopVm(5200),
  'locked-nextid': holdClone(5343),
  'task-log-running': useHeldClone,
  'config-after-cancelled-clone': ({ pve }) => pve.tasksFinished(),
  'stale-clone-lock-config-driver': ({ pve }) => {
    pve.addVm({ vmid: 5344, disk: false }).config = { lock: 'clone', description: ' qmclone temporary file' };
  },
  'protected-attach-iso': all(clone(5300, { protection: 1 }), addIso('rec-node.iso')),
  'config-partly-applied': edit(5300, { protection: 0 }),
  'start-with-warnings': ({ pve }) => pve.editVm(5300, { scsi0: `${pve.vm(5300).config.scsi0},iothread=1` }),
  'task-status-running': all(holdClone(5041), useHeldClone),
  'start-disk-missing': all(clone(5300), ({ pve }) =>
    pve.cluster.storages.remove(pve.volumes().find(({ owner }) => owner === 5300)!),
  ),
  'delete-disk-of-vm-outside-pool': ({ pve }) => pve.addVm({ vmid: 5300 }),
  'make-template': ({ pve }) => pve.cloneVm(9000, { vmid: 5060 }),
  'destroy-template-with-linked-clone': ({ driver }) =>
    driver.run('POST', '/nodes/pve/qemu/5060/clone', { newid: 5061, pool: 'rancher' }),
  'backup-locked-config-put': clone(5062, { lock: 'backup' }),
};

export async function prepare(stage: Stage, recording: Recording) {
  if (recording.params?.newid === 5011) await stage.remove(5011);
  await BEFORE[recording.case]?.(stage, recording);
}
