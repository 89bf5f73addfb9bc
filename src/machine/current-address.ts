// The address of a machine that exists. While it is being created, create/reach-guest.ts finds it.
import { gateForLaterBoot } from '../address/agent-gate.ts';
import { addressesOfNic } from '../address/agent.ts';
import { resolveAddress } from '../address/resolver.ts';
import type { Candidate } from '../address/search-log.ts';
import { lastKnownSource } from '../address/source.ts';
import { sourcesFor } from '../address/sources.ts';
import { SshFailure } from '../guest/dial.ts';
import type { Settings } from '../options/table.ts';
import type { Api } from '../proxmox/api.ts';
import { macOf } from '../proxmox/vm-config.ts';
import { askAgentForInterfaces } from '../proxmox/vms.ts';
import { ProvisionError } from '../support/errors.ts';
import { isIPv6 } from '../support/ip.ts';
import { observe, type ObservedVm } from './operate.ts';
import { stateOf } from './power.ts';
import type { MachineRecord } from './record.ts';
import { outwaitSshStart, type Proof } from './ssh-start.ts';

/** Counted from power-on. */
const LEASE_DUE_SECONDS = 60;
const SSH_DUE_SECONDS = 120;

export async function currentAddress(
  api: Api,
  record: MachineRecord,
  settings: Settings,
  { waitsForSsh }: { waitsForSsh: boolean },
): Promise<string> {
  const vm = await observe(api, record);
  // docker-machine's `ls` knows this exact text, and shows the state instead.
  if (stateOf(vm.status) !== 'running') throw new ProvisionError('not-running', 'Host is not running');
  const address = await findAddress(api, record, settings, vm);
  const sshDueInMs = (SSH_DUE_SECONDS - (vm.status.uptime ?? 0)) * 1000;
  if (waitsForSsh && sshDueInMs > 0) {
    await outwaitSshStart(api, address, hostKeyProof(record, settings), sshDueInMs);
  }
  return address;
}

function hostKeyProof({ hostKey }: MachineRecord, { sshPort }: Settings): Proof {
  return async (address, signal) => {
    const { guestTarget, proveHostKey } = await import('../guest/ssh.ts');
    await proveHostKey(guestTarget(address, sshPort, hostKey ?? ''), signal);
  };
}

async function findAddress(
  api: Api,
  record: MachineRecord,
  settings: Settings,
  vm: ObservedVm,
): Promise<string> {
  const { address: last, hostKey } = record;
  if (last && record.hasStaticAddress) return last;

  const mac = macOf(vm.config[settings.networkInterface]);
  if (!mac) {
    throw new ProvisionError(
      'guest-unreachable',
      `VM ${vm.vmid} has no NIC ${settings.networkInterface} any more`,
    );
  }
  const leaseDueAt = Date.now() + (LEASE_DUE_SECONDS - (vm.status.uptime ?? 0)) * 1000;
  const proveAt = hostKeyProof(record, settings);

  // A router's advertisement often comes before the lease, and the address that clients know must not flip.
  const awaitsLease = (address: string): boolean =>
    isIPv6(address) && !isIPv6(last ?? '') && Date.now() < leaseDueAt;
  const askOnce = async (): Promise<string | undefined> => {
    if (!record.hasAgent || !settings.ipSources.includes('agent')) {
      return last && proveAt(last, api.signal).then(() => last);
    }
    const addresses = addressesOfNic(await askAgentForInterfaces(api.impatient(), vm), mac);
    return (
      addresses.find((candidate) => candidate === last) ??
      addresses.find((candidate) => !awaitsLease(candidate))
    );
  };

  // Nearly always one question settles it, without a race that would cost Proxmox more.
  const gate = gateForLaterBoot(vm.status);
  const answer = gate ? undefined : await askOnce().catch(() => undefined);
  if (answer) return answer;

  const sources = [
    ...(last ? [lastKnownSource(last)] : []),
    ...sourcesFor(api, settings, { ...vm, mac }, gate),
  ];
  const found = await resolveAddress({
    sources: sources.filter((source) => hostKey || source.firstHand),
    prove: async ({ address, firstHand }: Candidate, signal) => {
      if (awaitsLease(address)) {
        throw new SshFailure('silent', 'is held back while the IPv4 lease may yet come');
      }
      // Admins may replace host keys, so the agent's word is enough now.
      if (!firstHand) await proveAt(address, signal);
    },
    preferred: last,
    signal: api.signal,
    report: api.report,
  });
  return found.address;
}
