// Choosing a VMID to try. Nothing reserves it: only the clone's claim is atomic.
import { randomInt } from 'node:crypto';
import { isInUse } from '../../guest/dial.ts';
import type { Settings } from '../../options/table.ts';
import type { Range } from '../../options/values.ts';
import type { Api } from '../../proxmox/api.ts';
import { isVmidFree, nextVmid } from '../../proxmox/cluster.ts';
import { ProxmoxError } from '../../proxmox/errors.ts';
import { addressAfter } from '../../support/ip.ts';

const FAR_GUESSES = 16;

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
  readonly #foundTaken = new Set<number>();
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
   * Starts at random among the first `scatter`, so that rivals part ways. With `lowest` they all choose the same
   * VMID, however old their listings are and whichever VMs their tokens can see.
   */
  async choose(listTaken: () => Promise<number[]>, scatter: number | 'lowest'): Promise<number> {
    // Few tokens may read the datacenter's range, but this never leaves it.
    if (!this.#range) return nextVmid(this.api);
    const { first, last } = this.#range;
    const foundEarlier = this.#foundTaken.size;
    const skipped = [...new Set([...(await listTaken()), ...this.#foundTaken, ...this.#squatted])]
      .filter((vmid) => vmid >= first && vmid <= last)
      .sort((a, b) => a - b);
    for (const index of probingOrder(last - first + 1 - skipped.length, scatter)) {
      const vmid = stepOver(skipped, first + index);
      if (!(await isVmidFree(this.api, vmid))) this.#foundTaken.add(vmid);
      else if (!(await this.#isSquatted(vmid))) return vmid;
    }
    // A rival's failed clone gives its VMID back.
    this.#foundTaken.clear();
    if (foundEarlier > 0) return this.choose(listTaken, scatter);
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

/** Moves `vmid` up by one for each of the `ascending` VMIDs that it reaches or passes. */
function stepOver(ascending: readonly number[], vmid: number): number {
  return ascending.reduce((candidate, skipped) => (skipped <= candidate ? candidate + 1 : candidate), vmid);
}

/**
 * Two misses suggest a run of VMs that the token cannot see, and a random guess gets past one of any length.
 * Only a nearly full range is walked whole.
 */
function* probingOrder(count: number, scatter: number | 'lowest'): Generator<number> {
  const guesses = new Set<number>();
  if (scatter !== 'lowest' && count > 0) {
    const start = randomInt(Math.min(scatter, count));
    guesses.add(start).add((start + 1) % count);
    for (let guess = 0; guess < FAR_GUESSES; guess++) guesses.add(randomInt(count));
  }
  yield* guesses;
  for (let index = 0; index < count; index++) if (!guesses.has(index)) yield index;
}
