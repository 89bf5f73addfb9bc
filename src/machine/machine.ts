import { secretsOf } from '../options/stored.ts';
import type { Options, Settings } from '../options/table.ts';
import { withApi, type Api } from '../proxmox/api.ts';
import { causedBy, ProxmoxError } from '../proxmox/errors.ts';
import { hasCode, messageOf } from '../support/errors.ts';
import type { Progress } from '../support/progress.ts';
import { currentAddress } from './current-address.ts';
import { describeMachine, explain, maskedReport } from './failure.ts';
import { observe, operate } from './operate.ts';
import { vmIsGone } from './ownership.ts';
import { cutPower, shutDown, start, stateOf, type MachineState } from './power.ts';
import { checkRecord, type MachineRecord } from './record.ts';
import { removeSeeds, removeVm } from './removal.ts';
import { routesTo, type Route } from './routes.ts';

export interface Context {
  /** Aborting it interrupts the work; a create then rolls back. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** Inside the 10 s that docker-machine's `ls` allows. */
const QUICK_ANSWER_MS = 8000;
/** Clients ask for the address before every remote command. */
const ADDRESS_FRESH_MS = 30_000;

/** A machine that was created, or may have been. Before it reads or changes a VM, it proves that it is the machine's. */
export class Machine {
  /** Changes as the machine moves or gets another address; save it again after use. */
  readonly record: MachineRecord;
  readonly #context: Context;
  #routes: Route[];
  #addressSeenAt: number;

  constructor(record: MachineRecord, options: Options, context: Context, addressSeenAt: number = 0) {
    this.record = checkRecord(record);
    this.#context = context;
    this.#routes = routesTo(record, options);
    this.#addressSeenAt = addressSeenAt;
  }

  state(): Promise<MachineState> {
    return this.#run('read the state of', async (api) => stateOf((await observe(api, this.record)).status));
  }

  /** Gives up after a few seconds. With `wait`, a booting guest gets the whole timeout, and its SSH server is awaited. */
  async address({ wait = false }: { wait?: boolean } = {}): Promise<string> {
    if (!wait && this.record.address && Date.now() - this.#addressSeenAt < ADDRESS_FRESH_MS) {
      return this.record.address;
    }
    const find = (api: Api, { settings }: Route): Promise<string> =>
      currentAddress(api, this.record, settings, { waitsForSsh: wait });
    this.record.address = await this.#run('find the address of', find, wait ? undefined : QUICK_ANSWER_MS);
    this.#addressSeenAt = Date.now();
    return this.record.address;
  }

  start(): Promise<void> {
    return this.#power('start', start);
  }

  /** Asks the guest to shut down. */
  stop(): Promise<void> {
    return this.#power('stop', shutDown);
  }

  /** Proxmox's own reboot reports success while the VM is still off, so this stops and starts. */
  restart(): Promise<void> {
    return this.#power('restart', shutDown, start);
  }

  kill(): Promise<void> {
    return this.#power('kill', cutPower);
  }

  /** Succeeds when there is nothing left to remove. */
  remove(): Promise<void> {
    this.#addressSeenAt = 0;
    return this.#run('remove', async (api, { isStoredAddress }) => {
      const existed = await removeVm(api, this.record);
      if (!existed && !isStoredAddress) throw vmIsGone(this.record);
      await removeSeeds(api, this.record);
      api.report('info', existed ? `Removed VM ${this.record.vmid}` : 'There is no VM left to remove');
    });
  }

  #power(verb: string, ...changes: (typeof start)[]): Promise<void> {
    this.#addressSeenAt = 0;
    return this.#run(verb, async (api) => {
      for (const change of changes) await operate(api, this.record, (vm) => change(api, this.record, vm));
    });
  }

  /** Tries each route until one is let in, and keeps to that one afterwards. */
  async #run<T>(
    verb: string,
    work: (api: Api, route: Route) => Promise<T>,
    limitMs: number = Infinity,
  ): Promise<T> {
    const secrets = this.#routes.flatMap(({ settings }) => secretsOf(settings));
    const report = maskedReport(this.#context.onProgress, secrets);
    const earlier: string[] = [];
    let failure: unknown;
    for (const route of this.#routes) {
      if (failure) earlier.push(`With the stored settings: ${messageOf(failure)}`);
      try {
        const result = await withApi(
          route.settings,
          { signal: this.#context.signal, report, limitMs },
          (api) => work(api, route),
        );
        this.#routes = [route];
        return result;
      } catch (error) {
        const mayBeElsewhere = hasCode(error, 'gone') && !route.isStoredAddress;
        failure = mayBeElsewhere ? unprovenAbsence(this.record, route.settings) : error;
        if (!causedBy(failure, 'unauthorized', 'forbidden', 'untrusted', 'unreachable', 'reply-lost')) break;
      }
    }
    if (hasCode(failure, 'gone', 'not-running')) throw failure;
    throw explain(failure, `Could not ${verb} ${describeMachine(this.record)}.`, secrets, earlier);
  }
}

function unprovenAbsence({ options }: MachineRecord, { url }: Settings): ProxmoxError {
  return new ProxmoxError(
    'rejected',
    `the VM is not at ${String(url)}, but only the address it was created at (${String(options.url)}) can show that it is gone; ` +
      'use that address, or forget this machine with rm --force',
  );
}
