import type { ReportedInterface } from './network.ts';

export interface CommandResult {
  stdout?: string;
  stderr?: string;
  code?: number;
}

/** How a built-in guest acts. Everything is optional, and may be changed on a running guest with `set`. */
export interface Behaviour {
  /**
   * `installed` (the default): qemu-ga answers. `stand-in`: no qemu-ga, so only the seed's stand-in answers,
   * if it has one. `absent`: no qemu-ga, and the stand-in cannot run. `silent`: installed, never answers.
   */
  agent?: 'installed' | 'stand-in' | 'absent' | 'silent';
  /** Reported before the real NICs: docker0, cni0, ... */
  extraInterfaces?: ReportedInterface[];
  /** Reported on the first NIC before its own, with nothing listening: `127.0.9.9/32`, `fe80::1%eth0/64`. */
  extraAddresses?: string[];
  /** False: never boots, so no packet, agent or sshd. */
  boots?: boolean;
  /** False: its `netout` stays 0, as with a passed-through NIC. */
  countsTraffic?: boolean;
  /** False: DHCP does not answer, until `set({ dhcp: true })`. */
  dhcp?: boolean;
  /** Milliseconds by which the lease is late. */
  leaseDelay?: number;
  /** Its lease is `::1`. Only one guest of a simulator can answer there. */
  ipv6Only?: boolean;
  /** Its DHCP identity unless network-config asks for the MAC. By default a template's clones share one. */
  machineId?: string;
  /** False: it never reads the seed, so sshd has another host key and lets nobody in. */
  readsSeed?: boolean;
  /** Sees CD drives on every bus. The default, a cloud kernel, has neither AHCI nor LSI. */
  genericKernel?: boolean;
  /** False: nothing listens on the SSH port. */
  sshd?: boolean;
  /** Errors of cloud-init's final stage. */
  cloudInitErrors?: string[];
  cloudInitWarnings?: string[];
  /** Stays in the final stage, until `set({ cloudInitHangs: false })`. */
  cloudInitHangs?: boolean;
  /** As before 23.4: no `recoverable_errors` in the status. */
  oldCloudInit?: boolean;
  /** What `evidence` prints. */
  lastModule?: string;
  output?: string;
  /** Reboots once, after cloud-init and while it is being watched. */
  reboots?: boolean | 'with-new-address';
  /** A line of cloud-init's output from before a reboot, such as `Running module scripts_user (...) failed`. */
  earlierFailure?: string;
  /** This many `watch` commands lose their connection after the first line. */
  droppedConnections?: number;
  /** The holder of the package lock, such as `apt-get (pid 812)`, until `set({ packageLock: undefined })`. */
  packageLock?: string;
  /** Frees that lock this many milliseconds after it was first reported. */
  packageLockFor?: number;
  /** Ignores the power button. */
  ignoresShutdown?: boolean;
  /** Answers an SSH command; undefined leaves it to the guest. */
  exec?(command: string, user: string): CommandResult | undefined | Promise<CommandResult | undefined>;
}
