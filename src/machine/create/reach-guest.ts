import { gateForFirstBoot, gateForReconnection } from '../../address/agent-gate.ts';
import { resolveAddress } from '../../address/resolver.ts';
import { lastKnownSource, staticSource } from '../../address/source.ts';
import { sourcesFor } from '../../address/sources.ts';
import type { SshSession } from '../../guest/ssh.ts';
import type { Api } from '../../proxmox/api.ts';
import { ProxmoxError } from '../../proxmox/errors.ts';
import { macOf } from '../../proxmox/vm-config.ts';
import { readStatus, type VmRef } from '../../proxmox/vms.ts';
import { ProvisionError } from '../../support/errors.ts';
import { pause, withDeadline } from '../../support/waiting.ts';
import { observe } from '../operate.ts';
import type { OwnVm } from '../ownership.ts';
import type { Job } from './job.ts';
import { staticAddresses } from './vmid.ts';

const POWER_CHECK_MS = 20_000;
const POWER_RECHECK_MS = 5000;

/** Finds the guest's address, and logs in there once its host key has proved it. */
export async function reachGuest(job: Job, booted: OwnVm): Promise<SshSession> {
  const { record, settings } = job;
  const vm = {
    node: record.node ?? booted.node,
    vmid: booted.vmid,
    mac: macOf(booted.config[settings.networkInterface]) ?? '',
  };
  const fixed =
    job.ownNetwork?.staticAddresses ?? staticAddresses(settings, vm.vmid).map(({ address }) => address);
  const login = { username: settings.sshUser, privateKey: job.userKey.privateKey };
  const last = record.address;
  const gate = last ? gateForReconnection() : gateForFirstBoot(settings.timeout);

  const { address, source, proof } = await withDeadline(Infinity, job.api.signal, (signal) => {
    const api = job.api.until(signal);
    const found = resolveAddress({
      sources: [
        ...(fixed.length > 0 ? [staticSource(fixed)] : []),
        ...(last ? [lastKnownSource(last)] : []),
        ...(job.needsDiscovery ? sourcesFor(api, settings, vm, gate) : []),
      ],
      prove: async (candidate, racing) => {
        const { guestTarget, logIn } = await import('../../guest/ssh.ts');
        return logIn(guestTarget(candidate.address, settings.sshPort, job.hostKey.publicKey), login, racing);
      },
      discard: (session) => session.close(),
      preferred: last ?? fixed[0],
      signal,
      report: api.report,
    });
    // At the deadline the search has more to tell than the watch.
    return Promise.race([
      found,
      watchPower(job, api, vm).catch((error: unknown) => (signal.aborted ? found : Promise.reject(error))),
    ]);
  });
  if (address !== last) job.api.report('info', `Found the guest at ${address} through ${source.name}`);
  Object.assign(record, { address, hasStaticAddress: fixed.includes(address) });
  return proof;
}

/** Ends the search early when the VM goes off or away, and keeps `vm` on its node if it migrates. */
async function watchPower({ record }: Job, api: Api, vm: VmRef): Promise<never> {
  let wasOff = false;
  for (;;) {
    await pause(wasOff ? POWER_RECHECK_MS : POWER_CHECK_MS, api.signal);
    try {
      const status = await readStatus(api.impatient(), vm).catch(async () => {
        const moved = await observe(api, record);
        vm.node = moved.node;
        return moved.status;
      });
      // Proxmox reboots a VM by stopping and starting it, so being off once means little.
      if (wasOff && status.status === 'stopped') break;
      wasOff = status.status === 'stopped';
    } catch (error) {
      if (!(error instanceof ProxmoxError)) throw error;
    }
  }
  throw new ProvisionError(
    'guest-unreachable',
    "the VM stopped before it was handed over. Check that the user-data does not power it off, and the VM's tasks and the node's log for a crash.",
  );
}
