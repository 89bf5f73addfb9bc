import { isIPv6 } from 'node:net';
import { dirname, join } from 'node:path';
import type { Inputs } from '../machine/create/inputs.ts';
import type { Plan } from '../machine/create/plan.ts';
import type { Context, Machine } from '../machine/machine.ts';
import type { MachineState } from '../machine/power.ts';
import { KEY_FILE } from '../machine/record.ts';
import { badInput, hasCode, messageOf, ProvisionError } from '../support/errors.ts';
import type { Progress } from '../support/progress.ts';
import type { DriverMethods, FlagDeclaration, FlagValues } from './rpc-server.ts';
import { formatSavedState, parseSavedState, type SavedState } from './saved-state.ts';

const STATE_NUMBERS: Record<MachineState, number> = { running: 1, paused: 2, saved: 3, stopped: 4 };
const DOCKER_PORT = 2376;

interface Manner {
  /** Progress goes to standard output, where the client shows it. */
  narrates?: boolean;
}

/**
 * The protocol's methods, each a thin call into the core. The core is loaded by the first call that needs it,
 * because a client opens its machines one after another.
 */
export class Driver implements DriverMethods {
  #state: SavedState = {};
  #inputs?: Inputs;
  #plan?: Plan;
  #machine?: Machine;
  readonly #pending = new Set<Promise<unknown>>();
  /** Clients mix our standard output into that of `ip` and `env`, so only Create and Remove may use it. */
  #isNarrating = false;
  readonly #context: Context;

  constructor(signal: AbortSignal) {
    this.#context = { signal, onProgress: (progress) => this.#print(progress) };
  }

  /** Resolves when no call is under way, a rollback included. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.#pending);
  }

  GetVersion = (): number => 1;
  DriverName = (): string => 'pve';
  GetMachineName = (): string => this.#state.MachineName ?? '';
  GetCreateFlags = async (): Promise<FlagDeclaration[]> => (await import('./flags.ts')).declareFlags();
  GetConfigRaw = (): Buffer => formatSavedState(this.#state);
  GetSSHUsername = (): string => this.#state.SSHUser ?? '';
  GetSSHPort = (): number => this.#state.SSHPort ?? 0;
  GetSSHKeyPath = (): string =>
    this.#state.SSHKeyPath || join(this.#state.StorePath ?? '', 'machines', this.GetMachineName(), KEY_FILE);

  SetConfigRaw(json: Buffer): void {
    this.#state = parseSavedState(json);
    this.#machine = undefined;
  }

  async SetConfigFromFlags(values: FlagValues): Promise<void> {
    const { readInputs } = await import('../machine/create/inputs.ts');
    const { optionsFromFlags } = await import('./flags.ts');
    this.#inputs = await readInputs(optionsFromFlags(values, process.env));
    const { sshUser, sshPort } = this.#inputs.settings;
    Object.assign(this.#state, { SSHUser: sshUser, SSHPort: sshPort, SSHKeyPath: this.GetSSHKeyPath() });
  }

  /** The client saves its record after this call, and not again if Create fails. */
  PreCreateCheck = (): Promise<void> =>
    this.#call(
      async () => {
        if (!this.#inputs) throw badInput('no options were given: SetConfigFromFlags must come first');
        const { planMachine } = await import('../machine/create/plan.ts');
        const { optionsToStore } = await import('../options/stored.ts');
        const plan = await planMachine(this.GetMachineName(), this.#inputs, this.#context);
        // The client's record is the only place for the credentials of later calls.
        plan.record.options = optionsToStore(plan.options, plan.settings);
        this.#plan = plan;
        this.#state.PVE = plan.record;
      },
      { narrates: true },
    );

  Create = (): Promise<void> =>
    this.#call(
      async () => {
        const plan = this.#plan;
        if (!plan) throw badInput('nothing is planned: PreCreateCheck must come first');
        this.#plan = undefined;
        const { carryOut } = await import('../machine/create/create.ts');
        this.#machine = await carryOut(plan, dirname(this.GetSSHKeyPath()), this.#context);
      },
      { narrates: true },
    );

  Remove = async (): Promise<void> =>
    this.#state.PVE ? this.#onMachine((machine) => machine.remove(), { narrates: true }) : undefined;
  Start = (): Promise<void> => this.#onMachine((machine) => machine.start());
  Stop = (): Promise<void> => this.#onMachine((machine) => machine.stop());
  Restart = (): Promise<void> => this.#onMachine((machine) => machine.restart());
  Kill = (): Promise<void> => this.#onMachine((machine) => machine.kill());
  GetState = async (): Promise<number> => STATE_NUMBERS[await this.#onMachine((machine) => machine.state())];
  GetIP = (): Promise<string> => this.#onMachine((machine) => machine.address());
  GetSSHHostname = this.GetIP;

  async GetURL(): Promise<string> {
    const { hostAndPort } = await import('../support/ip.ts');
    return `tcp://${hostAndPort(await this.GetIP(), DOCKER_PORT)}`;
  }

  async GetIPv6(): Promise<string> {
    const address = await this.GetIP();
    if (!isIPv6(address)) throw new Error(`the machine is reached over IPv4, at ${address}`);
    return address;
  }

  #onMachine<T>(work: (machine: Machine) => Promise<T>, manner: Manner = {}): Promise<T> {
    return this.#call(async () => {
      const record = this.#state.PVE;
      if (!record) {
        throw new ProvisionError('gone', `machine ${this.GetMachineName()} not found: it was never created`);
      }
      const { Machine } = await import('../machine/machine.ts');
      const { optionsOfInvocation } = await import('./flags.ts');
      this.#machine ??= new Machine(
        record,
        optionsOfInvocation(process.argv.slice(2), process.env),
        this.#context,
      );
      return work(this.#machine);
    }, manner);
  }

  async #call<T>(work: () => Promise<T>, { narrates = false }: Manner): Promise<T> {
    this.#isNarrating ||= narrates;
    const call = work();
    this.#pending.add(call);
    try {
      return await call;
    } catch (error) {
      // Rancher forgets a machine whose error says "not found", whoever wrote those words.
      throw hasCode(error, 'gone') ? error : new Error(messageOf(error).replace(/(not) (found)/gi, '$1-$2'));
    } finally {
      this.#pending.delete(call);
      if (narrates) this.#isNarrating = false;
    }
  }

  #print({ level, message }: Progress): void {
    const stream = this.#isNarrating && level !== 'debug' ? process.stdout : process.stderr;
    stream.write(`${level === 'warning' ? 'Warning: ' : ''}${message}\n`);
  }
}
