import { EventEmitter, once } from 'node:events';
import type { Durations } from '../durations.ts';
import type { GuestBackend, GuestVm } from '../guest-backend.ts';
import type { Behaviour } from './behaviour.ts';
import { Dhcp, reserveSubnet } from './dhcp.ts';
import { Guest } from './guest.ts';

/** Four /24s: about a thousand leases in a simulator's life. */
const DHCP_SUBNETS = 4;

export type Script = Behaviour | ((vm: GuestVm) => Behaviour | undefined);

type Subnet = Awaited<ReturnType<typeof reserveSubnet>>;

/** Guests that live inside the test process, each on a loopback address of its own. */
export class BuiltInGuests implements GuestBackend {
  readonly sshPort: number;
  /** `127.x.y`: a /24 of this simulator's that DHCP never hands out, for static addresses. */
  readonly staticSubnet: string;
  readonly dhcpSubnet: string;
  readonly dhcp: Dhcp;
  #script: Script = {};
  #guests = new Map<string, Guest>();
  #poweredOff = new Map<string, () => void>();
  #events = new EventEmitter().setMaxListeners(0);
  #durations: Durations;
  #subnets: Subnet[];

  static async create(durations: Durations, leaseFile?: string) {
    return new BuiltInGuests(
      durations,
      await Promise.all(Array.from({ length: 1 + DHCP_SUBNETS }, reserveSubnet)),
      leaseFile,
    );
  }

  private constructor(durations: Durations, subnets: Subnet[], leaseFile?: string) {
    const [forStatics, ...forLeases] = subnets.map(({ prefix }) => prefix);
    this.sshPort = subnets[0].port;
    this.staticSubnet = forStatics;
    this.dhcpSubnet = forLeases[0];
    this.dhcp = new Dhcp(forLeases, leaseFile);
    this.#durations = durations;
    this.#subnets = subnets;
  }

  /** Sets the behaviour of guests that first start from now on. */
  behave(script: Script) {
    this.#script = script;
  }

  /** The guests that have started and have not been destroyed. */
  all() {
    return [...this.#guests.values()];
  }

  /** By VMID or VM name. */
  get(which: number | string) {
    const guest = this.all().find(({ vm }) => vm.vmid === which || vm.config.name === which);
    if (!guest) throw new Error(`No guest ${which} has started`);
    return guest;
  }

  /** Resolves to the next guest that is powered on. */
  async nextStarted(): Promise<Guest> {
    return (await once(this.#events, 'started'))[0];
  }

  async start(vm: GuestVm, poweredOff: () => void) {
    let guest = this.#guests.get(vm.key);
    if (!guest) {
      const behaviour = typeof this.#script === 'function' ? this.#script(vm) : this.#script;
      guest = new Guest(vm, behaviour ?? {}, {
        durations: this.#durations,
        dhcp: this.dhcp,
        sshPort: this.sshPort,
      });
      this.#guests.set(vm.key, guest);
    }
    this.#poweredOff.set(vm.key, poweredOff);
    guest.boot(vm);
    this.#events.emit('started', guest);
  }

  async shutdown({ key }: GuestVm) {
    const guest = this.#guests.get(key);
    if (!guest || guest.behaviour.ignoresShutdown || guest.behaviour.boots === false) return;
    guest.after(this.#durations.guestShutdown, () => {
      guest.halt();
      this.#poweredOff.get(key)!();
    });
  }

  async stop({ key }: GuestVm) {
    this.#guests.get(key)?.halt();
  }

  async setPaused({ key }: GuestVm, paused: boolean) {
    await this.#guests.get(key)?.setPaused(paused);
  }

  async eject(vm: GuestVm) {
    const guest = this.#guests.get(vm.key);
    if (guest) guest.vm = vm;
  }

  async destroy({ key }: GuestVm) {
    this.#guests.delete(key);
    this.#poweredOff.delete(key);
  }

  async agent({ key }: GuestVm, command: string) {
    return this.#guests.get(key)?.answerAgent(command);
  }

  netout({ key }: GuestVm) {
    return this.#guests.get(key)?.bytesSent() ?? 0;
  }

  async close() {
    for (const guest of this.#guests.values()) guest.halt();
    for (const subnet of this.#subnets) subnet.release();
  }
}
