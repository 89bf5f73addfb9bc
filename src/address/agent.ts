import type { Api } from '../proxmox/api.ts';
import { causedBy, ProxmoxError } from '../proxmox/errors.ts';
import {
  askAgentForInterfaces,
  listVms,
  readStatus,
  type GuestInterface,
  type VmRef,
} from '../proxmox/vms.ts';
import { isIPv6, normalMac, usableAddress } from '../support/ip.ts';
import type { AgentGate } from './agent-gate.ts';
import type { AddressSource, Finding } from './source.ts';

/** How long a silent agent holds one of the node's three API workers. */
const SILENT_CALL_MS = 3000;
/** Each guest that boots on the node adds this to everyone's pause, which keeps about one worker busy in all. */
const PAUSE_PER_BOOTING_GUEST_MS = 2500;
const LONGEST_PAUSE_MS = 30_000;
const BOOTING_SECONDS = 120;

export function addressesOfNic(interfaces: readonly GuestInterface[], mac: string): string[] {
  const entries = interfaces
    .filter((nic) => normalMac(nic['hardware-address'] ?? '') === mac)
    .flatMap((nic) => nic['ip-addresses'] ?? [])
    .flatMap(({ 'ip-address': text, prefix }) => {
      const address = usableAddress(text);
      return address ? [{ address, rank: rankOf(address, prefix) }] : [];
    });
  return entries.sort((a, b) => a.rank - b.rank).map(({ address }) => address);
}

/** Lower is better. A lone /32 is a real address; beside a lease it is a virtual one that moves between machines. */
function rankOf(address: string, prefix: number): number {
  if (isIPv6(address)) return 2;
  return prefix === 32 ? 1 : 0;
}

export function agentSource(api: Api, vm: VmRef, mac: string, bootGate?: AgentGate): AddressSource {
  let gate = bootGate;
  let answers = 0;
  let note = 'not asked, as the guest has given no sign of an agent';

  const pauseAfterSilence = async (scoped: Api, callMs: number): Promise<number> => {
    const neighbours = await listVms(scoped, vm.node).catch(() => []);
    const others = neighbours.filter(
      ({ vmid, status, uptime = 0 }) => vmid !== vm.vmid && status === 'running' && uptime < BOOTING_SECONDS,
    );
    const queueingMs = Math.max(0, callMs - SILENT_CALL_MS);
    // A call that began before the agent woke is still answered, so a lone guest needs hardly any pause.
    const pauseMs =
      callMs / 6 + others.length * Math.min(callMs, PAUSE_PER_BOOTING_GUEST_MS) + queueingMs * 3;
    return Math.min(LONGEST_PAUSE_MS, Math.max(250, pauseMs)) * (0.75 + Math.random() / 2);
  };

  const look = async (signal: AbortSignal): Promise<Finding> => {
    const scoped = api.until(signal).impatient();
    const asked = Date.now();
    try {
      if (gate?.opensAt(await readStatus(scoped, vm))) gate = undefined;
      if (gate && !gate.allowsBlindTry()) return { addresses: [], note, againInMs: gate.nextLookInMs() };
      const addresses = addressesOfNic(await askAgentForInterfaces(scoped, vm), mac);
      // An agent that has an address already may be the one that is about to go down.
      if (addresses.length === 0) gate = undefined;
      const againInMs = addresses.length > 0 ? 5000 : Math.min(3000, 250 * ++answers);
      return { addresses, note: `answers, but ${mac} has no usable address`, againInMs };
    } catch (error) {
      if (
        !(error instanceof ProxmoxError) ||
        causedBy(error, 'forbidden', 'unauthorized', 'agent-disabled')
      ) {
        throw error;
      }
      note = error.kind === 'agent-silent' ? 'silent: no guest agent is running' : error.message;
      const againInMs = gate?.nextLookInMs() ?? (await pauseAfterSilence(scoped, Date.now() - asked));
      return { addresses: [], note, againInMs };
    }
  };
  return { name: 'agent', firstHand: true, costly: true, look };
}
