import { SshFailure, type SshStage } from '../guest/dial.ts';
import { causedBy } from '../proxmox/errors.ts';
import { hasCode, messageOf } from '../support/errors.ts';
import { isIPv6 } from '../support/ip.ts';
import type { Report } from '../support/progress.ts';
import { abortable, pause, withDeadline } from '../support/waiting.ts';
import { SearchLog, type Candidate } from './search-log.ts';
import type { AddressSource, Finding } from './source.ts';

interface Search<Proof> {
  sources: readonly AddressSource[];
  /** Throws an SshFailure unless the machine is at that address. */
  prove(candidate: Candidate, signal: AbortSignal): Promise<Proof>;
  /** Receives the proofs that lost the race. */
  discard?(proof: Proof): void;
  /** The address to keep, if the machine still has it. */
  preferred?: string;
  signal: AbortSignal;
  report: Report;
}

interface Found<Proof> {
  address: string;
  source: AddressSource;
  proof: Proof;
}

/** Servers penalise failed logins, and an impostor is in no hurry; a closed port costs nobody anything. */
const RETRY_MS: Record<SshStage, number> = {
  refused: 150,
  silent: 250,
  'no-handshake': 1000,
  'login-refused': 1500,
  'wrong-key': 3000,
};
/** A host that refuses connections is probably our guest, about to start sshd; but not for ever. */
const PROMISING_FOR_MS = 45_000;
/** A guest may serve its template's host key for a moment, until cloud-init replaces it. */
const UNSEEDED_AFTER_MS = 120_000;
const MOST_CANDIDATES = 32;

/** Races the sources, and returns the first address that the guest proves. */
export async function resolveAddress<Proof>(search: Search<Proof>): Promise<Found<Proof>> {
  const log = new SearchLog();
  try {
    return await withDeadline(Infinity, search.signal, (signal) =>
      abortable(new Race(search, log, signal).run(), signal),
    );
  } catch (error) {
    throw hasCode(error, 'timeout') ? log.failure(messageOf(error)) : error;
  }
}

class Race<Proof> {
  #win!: (found: Found<Proof>) => void;
  #fail!: (error: unknown) => void;
  #isWon = false;

  constructor(
    private readonly search: Search<Proof>,
    private readonly log: SearchLog,
    private readonly signal: AbortSignal,
  ) {}

  run(): Promise<Found<Proof>> {
    return new Promise((resolve, reject) => {
      this.#win = resolve;
      this.#fail = reject;
      Promise.all(this.search.sources.map((source) => this.#follow(source))).then(() => {
        if (this.log.candidates.size === 0) reject(this.log.failure('no address source is available'));
      }, reject);
    });
  }

  async #follow(source: AddressSource): Promise<void> {
    this.log.findings.set(source, { addresses: [], note: 'no answer yet' });
    for (;;) {
      while (source.costly && this.#hasPromisingCandidate()) await pause(250, this.signal);
      const finding = await this.#look(source);
      this.log.findings.set(source, finding);
      finding.addresses.forEach((address) => this.#propose(address, source));
      if (finding.unavailable || finding.againInMs === undefined) return;
      await pause(finding.againInMs, this.signal);
    }
  }

  async #look(source: AddressSource): Promise<Finding> {
    try {
      return await source.look(this.signal);
    } catch (error) {
      this.signal.throwIfAborted();
      // These would otherwise look like a slow boot.
      const needsAction = error instanceof SshFailure || (source.costly && causedBy(error, 'forbidden'));
      this.search.report(needsAction ? 'warning' : 'debug', `Skipping ${source.name}: ${messageOf(error)}`);
      return { addresses: [], note: messageOf(error), unavailable: true };
    }
  }

  #hasPromisingCandidate(): boolean {
    return [...this.log.candidates.values()].some(
      ({ address, failure, failingSince }) =>
        // The address that the machine had before may be another host's by now.
        address !== this.search.preferred &&
        (failure?.stage === 'refused' || failure?.stage === 'login-refused') &&
        Date.now() - failingSince < PROMISING_FOR_MS,
    );
  }

  #propose(address: string, source: AddressSource): void {
    const known = this.log.candidates.get(address);
    if (known) known.firstHand ||= Boolean(source.firstHand);
    if (known || this.log.candidates.size >= MOST_CANDIDATES) return;
    const candidate = { address, source, firstHand: Boolean(source.firstHand), failingSince: Date.now() };
    this.log.candidates.set(address, candidate);
    this.search.report('debug', `${source.name} proposes ${address}`);
    this.#pursue(candidate).catch(this.#fail);
  }

  async #pursue(candidate: Candidate): Promise<void> {
    for (;;) {
      const found = await this.#attempt(candidate);
      if (found) return this.#finish(found);
      const stage = candidate.failure?.stage ?? 'silent';
      const failingForMs = Date.now() - candidate.failingSince;
      if (stage === 'wrong-key' && candidate.firstHand && failingForMs > UNSEEDED_AFTER_MS) {
        throw this.log.failure('its host key is not the one in the seed');
      }
      await pause(RETRY_MS[stage], this.signal);
    }
  }

  async #attempt(candidate: Candidate): Promise<Found<Proof> | undefined> {
    try {
      return { ...candidate, proof: await this.search.prove(candidate, this.signal) };
    } catch (error) {
      if (!(error instanceof SshFailure)) throw error;
      if (error.stage !== candidate.failure?.stage) candidate.failingSince = Date.now();
      candidate.failure = error;
      return undefined;
    }
  }

  /** A guest answers on all its addresses, so the best of them gets one more try before a lesser one wins. */
  async #finish(found: Found<Proof>): Promise<void> {
    if (this.#isWon || this.signal.aborted) return this.search.discard?.(found.proof);
    this.#isWon = true;
    const rival = this.#betterThan(found);
    const better = rival && (await this.#attempt(rival).catch(() => undefined));
    if (better || this.signal.aborted) this.search.discard?.(found.proof);
    this.#win(better ?? found);
  }

  /** A candidate of a better rank, or one of the same rank that the same source named earlier. */
  #betterThan(found: Found<Proof>): Candidate | undefined {
    const contenders = [...this.log.candidates.values()].filter(({ address, source, failure }) => {
      if (address === found.address) return true;
      if (failure?.stage === 'wrong-key') return false;
      return source === found.source || this.#rank(address) < this.#rank(found.address);
    });
    const [best] = contenders.sort((a, b) => this.#rank(a.address) - this.#rank(b.address));
    return best?.address === found.address ? undefined : best;
  }

  /** Lower is better. */
  #rank(address: string): number {
    if (address === this.search.preferred) return 0;
    return isIPv6(address) ? 2 : 1;
  }
}
