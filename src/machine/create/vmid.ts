// Choosing a VMID to try. Nothing reserves it: only the clone's claim is atomic.
import { isInUse } from '../../guest/dial.ts';
import type { Settings } from '../../options/table.ts';
import type { Range } from '../../options/values.ts';
import type { Api } from '../../proxmox/api.ts';
import { isVmidFree, nextVmid } from '../../proxmox/cluster.ts';
import { ProxmoxError } from '../../proxmox/errors.ts';
import { addressAfter } from '../../support/ip.ts';

/** A pool's addresses follow the VMIDs, so Proxmox's claim on a VMID is also the claim on an address. */
export function staticAddresses(
  { ip = [], vmidRange }: Settings,
  vmid: number,
): { address: string; prefix: number }[] {
  return ip.map(({ first, size, prefix }) => ({
    address: addressAfter(first, size > 1 ? vmid - (vmidRange?.first ?? vmid) : 0),
    prefix,
  }));
}

export class VmidChooser {
  readonly #range?: Range;
  readonly #hasPool: boolean;
  /** VMIDs whose pool address some other host has. */
  readonly #squatted = new Set<number>();

  constructor(
    private readonly api: Api,
    private readonly settings: Settings,
  ) {
    const poolSize = Math.min(...(settings.ip ?? []).map(({ size }) => size).filter((size) => size > 1));
    const { vmidRange: range } = settings;
    this.#hasPool = poolSize < Infinity;
    this.#range = range && { first: range.first, last: Math.min(range.last, range.first + poolSize - 1) };
  }

  /**
   * With `scatter` 1, everyone who sees the same cluster chooses the same VMID; a larger one starts at random
   * among that many, so that rivals part ways.
   */
  async choose(listTaken: () => Promise<number[]>, scatter: number): Promise<number> {
    // Few tokens may read the datacenter's range, but this never leaves it.
    if (!this.#range) return nextVmid(this.api);
    const { first, last } = this.#range;
    const skipped = [...new Set([...(await listTaken()), ...this.#squatted])]
      .filter((vmid) => vmid >= first && vmid <= last)
      .sort((a, b) => a - b);
    const count = last - first + 1 - skipped.length;
    for (const index of probingOrder(count, Math.floor(Math.random() * Math.min(scatter, count)))) {
      const vmid = skipped.reduce(
        (candidate, taken) => candidate + Number(taken <= candidate),
        first + index,
      );
      if ((await isVmidFree(this.api, vmid)) && !(await this.#isSquatted(vmid))) return vmid;
    }
    const squatted =
      this.#squatted.size > 0
        ? `, or its address answers although no VM has it (${this.#squatted.size})`
        : '';
    throw new ProxmoxError(
      'rejected',
      this.#hasPool
        ? `the address pool is exhausted: each of its VMIDs, ${first}-${last}, is taken${squatted}; remove a machine, or widen ip and vmid-range`
        : `vmid-range is exhausted: every VMID in ${first}-${last} is taken; remove a machine, or widen it`,
    );
  }

  async #isSquatted(vmid: number): Promise<boolean> {
    if (!this.#hasPool) return false;
    for (const { address } of staticAddresses(this.settings, vmid)) {
      if (!(await isInUse(address, this.settings.sshPort, this.api.signal))) continue;
      this.api.report('warning', `Skipping ${address} and VMID ${vmid}: the address already answers`);
      this.#squatted.add(vmid);
    }
    return this.#squatted.has(vmid);
  }
}

/** Doubling steps get past a run of VMs that the token cannot see; only a nearly full range is walked whole. */
function* probingOrder(count: number, start: number): Generator<number> {
  const tried = new Set<number>();
  for (let step = 1; start + step - 1 < count; step *= 2) {
    tried.add(start + step - 1);
    yield start + step - 1;
  }
  for (let index = count - 1; index >= 0; index--) if (!tried.has(index)) yield index;
}
