import { isVmidFree, listClusterVms } from '../../proxmox/cluster.ts';
import { ignoring, ProxmoxError } from '../../proxmox/errors.ts';
import { retry, type RetryPolicy } from '../../proxmox/retry.ts';
import { outwaitTasks } from '../../proxmox/tasks.ts';
import { cloneVm } from '../../proxmox/vms.ts';
import { formatMarker } from '../marker.ts';
import { readIfOurs, type OwnVm } from '../ownership.ts';
import type { Site } from '../preflight/site.ts';
import type { Job } from './job.ts';
import { place, type Placement } from './placement.ts';
import { removeUnfinishedVm } from './rollback.ts';
import { VmidChooser } from './vmid.ts';

export interface Clone {
  vm: OwnVm;
  site: Site;
}

type Claim = Placement & { vmid: number };

const SCATTER_PER_CONFLICT = 8;
const RETRIES: RetryPolicy = {
  patiently: ['vmid-taken', 'busy'],
  briefly: ['reply-lost'],
  longestPauseMs: 1500,
};

/** Claims a VMID by cloning the template to it, for as long as others get there first. */
export function cloneTemplate(job: Job): Promise<Clone> {
  const { api } = job;
  const chooseClaim = claimChooser(job);
  // A claim stays open until it is known to have made no VM. Repeating it cannot make a second one.
  let open: Claim | undefined;

  return retry(api.signal, RETRIES, async () => {
    const isRepeat = open !== undefined;
    open ??= await chooseClaim();
    const claim = open;
    try {
      await sendClone(job, claim);
    } catch (error) {
      if (!(error instanceof ProxmoxError) || error.kind === 'unreachable' || api.signal.aborted) throw error;
      if (isRepeat || error.kind === 'reply-lost') {
        await outwaitClones(job);
        const made = await readClone(job, claim);
        if (made) return announce(job, claim, made);
        // The unanswered request may yet run.
        if (await isVmidFree(api, claim.vmid)) throw error;
      } else if (error.kind !== 'vmid-taken' && (await readClone(job, claim))) {
        // A clone that fails at its last step, joining the pool, leaves its configuration behind.
        await removeUnfinishedVm(api, job.record);
      }
      open = undefined;
      job.mayHaveVm = false;
      throw error;
    }
    return announce(job, claim, await requireClone(job, claim));
  });
}

function announce({ api, sites }: Job, { site, reason }: Claim, vm: OwnVm): Clone {
  const why = sites.length > 1 ? `: ${reason}` : '';
  api.report('info', `Cloned template ${site.template.vmid} to VM ${vm.vmid} on ${vm.node}${why}`);
  return { vm, site };
}

/**
 * To spread, rivals all go for the same VMID, and choose a node only while no clone is under way. The one who
 * gets the VMID has then counted every earlier machine; the others lose, and count again.
 */
function claimChooser(job: Job): () => Promise<Claim> {
  const { api, sites, settings } = job;
  const vmids = new VmidChooser(api, settings);
  const spreads = sites.length > 1;
  // A long queue of full clones must not use up the time that booting needs.
  const spreadsUntil = Date.now() + settings.timeout / 2;
  let rounds = 0;
  const listTaken = async (): Promise<number[]> =>
    (rounds === 0 ? job.visibleVms : await listClusterVms(api)).map(({ vmid }) => vmid);
  return async () => {
    for (;;) {
      const vmid = await vmids.choose(listTaken, spreads ? 'lowest' : 1 + rounds * SCATTER_PER_CONFLICT);
      rounds++;
      if (spreads && Date.now() < spreadsUntil && (await outwaitClones(job)) > 0) continue;
      return { vmid, ...(await place(api, sites, job.record.name)) };
    }
  };
}

function outwaitClones({ api, sites }: Job): Promise<number> {
  const templates = sites.map(({ template }) => template);
  return outwaitTasks(
    api,
    templates.map(({ node }) => node),
    ({ type, subject }) => type === 'qmclone' && templates.some(({ vmid }) => String(vmid) === subject),
  );
}

function sendClone(job: Job, { vmid, site }: Claim): Promise<void> {
  const { api, record, settings, until } = job;
  const { template, node } = site;
  const inheritsProtection = template.config.protection === '1';
  job.mayHaveVm = true;
  return cloneVm(api, template, {
    newid: vmid,
    name: record.name,
    description: formatMarker({ id: record.id, vmid, state: 'creating', until, inheritsProtection }),
    pool: record.pool,
    full: site.isFullClone,
    storage: settings.storage,
    target: node.node === template.node ? undefined : node.node,
  });
}

function readClone({ api, record }: Job, { vmid, site }: Claim): Promise<OwnVm | undefined> {
  return readIfOurs(api, record, { vmid, node: site.node.node }).catch(ignoring('no-such-vm', 'forbidden'));
}

async function requireClone(job: Job, claim: Claim): Promise<OwnVm> {
  const vm = await readClone(job, claim);
  if (vm) return vm;
  throw new ProxmoxError(
    'forbidden',
    `the clone to VM ${claim.vmid} succeeded, but ${job.api.identity} cannot see it there`,
  );
}
