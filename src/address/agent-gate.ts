// Asking a silent agent blocks one of the node's three API workers; asking for a VM's status does not. So the
// agent of a booting guest is left alone until the bytes that the guest has sent show it worth asking.
import { AGENT_READY_BYTES } from '../cloud-init/first-boot.ts';
import type { VmStatus } from '../proxmox/vms.ts';

const FIRST_BOOT_PATIENCE_MS = 45_000;
const LATER_BOOT_PATIENCE_MS = 60_000;

export class AgentGate {
  readonly #began = Date.now();
  #looks = 0;

  /** Some networks count no traffic, so after `patienceMs` the agent gets a try regardless. */
  constructor(
    private readonly bytes: number,
    private patienceMs: number,
    /** What the guest had sent before this boot; when unknown, what the first look shows. */
    private sentBefore?: number,
  ) {}

  opensAt({ netout = 0 }: VmStatus): boolean {
    this.sentBefore = Math.min(this.sentBefore ?? netout, netout);
    return netout - this.sentBefore >= this.bytes;
  }

  /** True now and then, at doubling intervals. */
  allowsBlindTry(): boolean {
    const waitedMs = Date.now() - this.#began;
    if (waitedMs < this.patienceMs) return false;
    this.patienceMs = waitedMs * 2;
    return true;
  }

  nextLookInMs(): number {
    const steadyMs = Math.min(3000, Math.max(1000, (Date.now() - this.#began) / 8));
    return this.#looks < 4 ? 100 * 2 ** this.#looks++ : steadyMs;
  }
}

/** The seed makes the guest send a burst once its agent can answer. */
export function gateForFirstBoot(timeoutMs: number): AgentGate {
  const patienceMs = Math.min(FIRST_BOOT_PATIENCE_MS, timeoutMs / 3);
  return new AgentGate(AGENT_READY_BYTES, patienceMs * (0.8 + Math.random() * 0.4), 0);
}

/** The burst comes again after a reboot, but may have come before the lost connection was noticed. */
export function gateForReconnection(): AgentGate {
  return new AgentGate(AGENT_READY_BYTES, 0);
}

/** Without the seed there is no burst, but a guest that has sent nothing has no address to report. */
export function gateForLaterBoot({ netout, uptime = 0 }: VmStatus): AgentGate | undefined {
  const patienceMs = LATER_BOOT_PATIENCE_MS - uptime * 1000;
  return netout === 0 && patienceMs > 0 ? new AgentGate(1, patienceMs, 0) : undefined;
}
