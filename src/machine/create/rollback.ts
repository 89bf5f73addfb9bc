import type { Api } from '../../proxmox/api.ts';
import { messageOf } from '../../support/errors.ts';
import { withDeadline } from '../../support/waiting.ts';
import { findVm } from '../ownership.ts';
import type { MachineRecord } from '../record.ts';
import { outwaitDeadCreate, removeSeeds, removeVm } from '../removal.ts';
import type { Job } from './job.ts';
import { release } from './release.ts';

/** A full clone that is under way has to finish before it can be removed. */
const SHORTEST_ROLLBACK_MS = 10 * 60_000;

export type Undoable = Pick<Job, 'api' | 'record' | 'settings' | 'mayHaveVm'>;

interface Aftermath {
  lines: string[];
  /** Something is still in Proxmox, so the record is still needed. */
  leftSomething: boolean;
}

/** Undoes what the job did, under a deadline of its own. Never throws: the first error is the one to report. */
export function rollBack(failed: Undoable, keep?: (api: Api) => Promise<string>): Promise<Aftermath> {
  return withDeadline(Math.max(SHORTEST_ROLLBACK_MS, failed.settings.timeout), undefined, async (signal) => {
    const api = failed.api.until(signal);
    const { record } = failed;
    const aftermath: Aftermath = { lines: [], leftSomething: false };
    const attempt = async (what: string, undo: () => Promise<string>): Promise<void> => {
      const line = await undo().catch((error: unknown) => {
        aftermath.leftSomething = true;
        return `LEFT BEHIND: ${what}; rm or prune will try again (${messageOf(error)})`;
      });
      aftermath.lines.push(line);
    };

    const [upload] = record.seeds;
    if (keep && record.vmid) await attempt(`VM ${record.vmid}`, () => keep(api));
    else if (failed.mayHaveVm) {
      api.report('info', 'Rolling back');
      await attempt(record.vmid ? `VM ${record.vmid}` : 'possibly a VM', async () => {
        const vmid = await removeUnfinishedVm(api, record);
        return vmid ? `Removed VM ${vmid}.` : 'No VM was left behind.';
      });
    } else aftermath.lines.push('No VM was created.');
    if (upload) {
      await attempt(upload.volume, async () => {
        // Removing or keeping a VM has waited for the upload already.
        if (!failed.mayHaveVm) await outwaitDeadCreate(api, record);
        await removeSeeds(api, record);
        return `Deleted ${upload.volume}.`;
      });
    }
    aftermath.leftSomething ||= record.stage === 'kept';
    return aftermath;
  });
}

/** Returns the VMID, if there was a VM. The record forgets it, as it is free for others now. */
export async function removeUnfinishedVm(api: Api, record: MachineRecord): Promise<number | undefined> {
  const vmid = (await removeVm(api, record)) ? record.vmid : undefined;
  Object.assign(record, { vmid: undefined, node: undefined, uuid: undefined, disks: undefined });
  return vmid;
}

export async function keepVm(job: Job, keyPath: string): Promise<string> {
  const { api, record, settings } = job;
  await outwaitDeadCreate(api, record);
  const vm = await findVm(api, record);
  if (!vm) return `VM ${record.vmid} is gone, so there is nothing to keep.`;
  await release(job, vm, 'kept');
  record.stage = 'kept';
  const way = record.address
    ? `Log in with: ssh -i ${keyPath} -p ${settings.sshPort} ${settings.sshUser}@${record.address}`
    : `Its address is unknown: open its console on ${vm.node} in Proxmox.`;
  return `Kept VM ${vm.vmid}; remove the machine when you are done. ${way}`;
}
