import { randomBytes } from 'node:crypto';
import sshKeys from 'micro-key-producer/ssh.js';
import ssh2 from 'ssh2';
import type { Durations } from '../durations.ts';
import type { AgentReply, GuestVm } from '../guest-backend.ts';
import type { Behaviour } from './behaviour.ts';
import { runCommand } from './commands.ts';
import type { Dhcp } from './dhcp.ts';
import { agentInterface, linkLocalOf, LOOPBACK, planNetwork } from './network.ts';
import type { NicPlan } from './network.ts';
import { readSeed } from './seed.ts';
import type { Seed } from './seed.ts';
import { Sshd } from './sshd.ts';

type Milestone = 'network' | 'lease' | 'stand-in' | 'agent' | 'sshd' | 'cloud-init';

interface Surroundings {
  durations: Durations;
  dhcp: Dhcp;
  sshPort: number;
}

/** One simulated Linux machine. What it took from its seed stays with it across boots. */
export class Guest {
  vm: GuestVm;
  behaviour: Behaviour;
  /** The seed's files, and the cloud-config merged from them. Unset if it never read one. */
  seed?: Seed;
  /** Every SSH command that it was given. */
  readonly commands: { command: string; user: string; stdin: string }[] = [];
  readonly durations: Durations;
  boots = 0;
  paused = false;
  /** Whether `watch` has said `ready`, which ends the stand-in agent. */
  handedOver = false;
  #dhcp: Dhcp;
  #sshd: Sshd;
  #hostKey?: string;
  #nics: (NicPlan & { lease?: string })[] = [];
  #reached = new Set<Milestone>();
  #timers = new Set<NodeJS.Timeout>();
  #waiting = new Set<() => void>();

  constructor(vm: GuestVm, behaviour: Behaviour, { durations, dhcp, sshPort }: Surroundings) {
    this.vm = vm;
    this.behaviour = { ...behaviour };
    this.durations = durations;
    this.#dhcp = dhcp;
    this.#sshd = new Sshd(sshPort, {
      hostKey: () => (this.#hostKey ??= sshKeys(randomBytes(32)).privateKey),
      authorizedKeys: (user) => this.seed?.accounts.get(user) ?? [],
      run: (...args) => void runCommand(this, ...args),
    });
  }

  get hostname(): string {
    return this.seed?.config.hostname ?? this.seed?.metaData['local-hostname'] ?? 'debian';
  }

  /** Its static and leased addresses, without prefixes, first NIC first. */
  get addresses() {
    return this.#nics.flatMap((nic) => this.#addressesOf(nic)).map((cidr) => cidr.split('/')[0]);
  }

  get address(): string | undefined {
    return this.addresses[0];
  }

  reached(milestone: Milestone) {
    return this.#reached.has(milestone);
  }

  /** Changes its behaviour from now on. */
  set(change: Behaviour) {
    Object.assign(this.behaviour, change);
    return this.#update();
  }

  /** Gives up its leases for new ones, and resolves to its new address. */
  async changeAddress() {
    for (const nic of this.#nics) {
      if (nic.dhcpIdentity) this.#dhcp.forget(nic.dhcpIdentity);
      nic.lease = undefined;
    }
    await this.#update();
    return this.address;
  }

  /** Serves a new host key, as after an admin replaced it. */
  replaceHostKey() {
    this.#hostKey = undefined;
  }

  /** Reboots from inside: Proxmox sees it running throughout. */
  reboot({ newAddress = false } = {}) {
    this.halt();
    if (newAddress) void this.changeAddress();
    this.boot(this.vm);
  }

  /** Resolves once the condition holds. It is looked at whenever the guest changes. */
  until(condition: () => unknown) {
    return new Promise<void>((resolve) => {
      const look = () => condition() && this.#waiting.delete(look) && resolve();
      this.#waiting.add(look);
      look();
    });
  }

  /** Acts later, unless the guest is halted first. */
  after(ms: number, action: () => unknown) {
    this.#timers.add(setTimeout(action, ms));
  }

  boot(vm: GuestVm) {
    this.vm = vm;
    this.boots += 1;
    const {
      boots = true,
      leaseDelay = 0,
      machineId = `template-${vm.clonedFrom ?? vm.key}`,
    } = this.behaviour;
    if (!boots || vm.drives.every((drive) => drive.cdrom)) return;
    this.#takeSeed();
    this.#nics = planNetwork(vm.nics, this.seed?.network, machineId);
    const { guestNetwork, guestStandIn, guestAgent, guestSshd, guestCloudInit } = this.durations;
    const timeline: Record<Milestone, number> = {
      network: guestNetwork,
      lease: guestNetwork + leaseDelay,
      'stand-in': guestStandIn,
      agent: guestAgent,
      sshd: guestSshd,
      'cloud-init': guestCloudInit,
    };
    for (const [milestone, ms] of Object.entries(timeline)) {
      this.after(ms, () => this.#reached.add(milestone as Milestone) && this.#update());
    }
  }

  halt() {
    for (const timer of this.#timers) clearTimeout(timer);
    this.#timers.clear();
    this.#reached.clear();
    this.paused = false;
    void this.#update();
  }

  setPaused(paused: boolean) {
    this.paused = paused;
    return this.#update();
  }

  answerAgent(command: string): AgentReply | undefined {
    if (!this.#agentAnswers()) return undefined;
    if (command === 'guest-ping') return { return: {} };
    const { extraInterfaces = [], extraAddresses = [] } = this.behaviour;
    const nics = this.#nics.map((nic, index) => ({
      ...nic,
      addresses: [...(index === 0 ? extraAddresses : []), ...this.#addressesOf(nic), linkLocalOf(nic.mac)],
    }));
    return { return: [LOOPBACK, ...extraInterfaces, ...nics].map(agentInterface) };
  }

  #runsHelper() {
    return JSON.stringify(this.seed?.config.bootcmd ?? []).includes('org.qemu.guest_agent.0');
  }

  /** A little for DHCP, then the seed's burst that says that an agent has started. */
  bytesSent() {
    const { agent = 'installed', countsTraffic = true } = this.behaviour;
    if (!countsTraffic || !this.reached('network')) return 0;
    const hasStarted = agent !== 'absent' && this.reached(agent === 'stand-in' ? 'stand-in' : 'agent');
    return hasStarted && this.#runsHelper() ? 121_312 : 1312;
  }

  #agentAnswers() {
    const { agent = 'installed' } = this.behaviour;
    if (this.paused || !this.vm.agentEnabled) return false;
    if (agent === 'installed' && this.reached('agent')) return true;
    return agent === 'stand-in' && this.#runsHelper() && this.reached('stand-in') && !this.handedOver;
  }

  #takeSeed() {
    const { readsSeed = true, genericKernel = false } = this.behaviour;
    const seed = readsSeed ? readSeed(this.vm, genericKernel) : undefined;
    if (!seed || (this.seed && seed.metaData['instance-id'] === this.seed.metaData['instance-id'])) return;
    const hostKey = seed.config.ssh_keys?.ed25519_private;
    this.seed = seed;
    this.handedOver = false;
    this.#hostKey = hostKey && !(ssh2.utils.parseKey(hostKey) instanceof Error) ? hostKey : undefined;
  }

  #addressesOf({ statics, lease }: NicPlan & { lease?: string }) {
    return this.reached('network') ? [...statics, ...(lease ? [lease] : [])] : [];
  }

  /** Brings leases and sshd in line with the milestones and the behaviour, then wakes whoever waits. */
  async #update() {
    const { dhcp = true, sshd = true, ipv6Only } = this.behaviour;
    for (const nic of this.#nics) {
      if (!nic.dhcpIdentity || !dhcp || !this.reached('lease')) continue;
      nic.lease ??= ipv6Only ? '::1/64' : `${this.#dhcp.lease(nic.dhcpIdentity, nic.mac, this.hostname)}/24`;
    }
    await this.#sshd.listenOn(sshd && this.reached('sshd') && !this.paused ? this.addresses : []);
    for (const look of this.#waiting) look();
  }
}
