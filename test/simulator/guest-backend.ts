/** What stands behind a simulated VM: the built-in SSH guests, or real QEMU in the lab. */

/** A drive of the VM, in the slot that its config key names. */
export interface AttachedDrive {
  /** `scsi0`, `ide2`, ... */
  slot: string;
  /** `local:iso/seed.iso`, `local:9000/base-9000-disk-0.qcow2/100/vm-100-disk-0.qcow2`, or `none`. */
  volid: string;
  cdrom: boolean;
  /** The volume's size in bytes, after any resize. */
  size: number;
  /** The drive's other properties: `serial`, `discard`, ... */
  options: Record<string, string>;
  /** What was uploaded, for an ISO, and for a disk imported from an upload or cloned from such a disk. */
  bytes?: Buffer;
}

export interface AttachedNic {
  /** `net0`, ... */
  slot: string;
  model: string;
  /** Upper case, as Proxmox writes it. */
  mac: string;
  bridge?: string;
  /** The NIC's other properties: `tag`, `mtu`, `firewall`, ... */
  options: Record<string, string>;
}

/** A VM as it is at the moment of the call. */
export interface GuestVm {
  /** Stays the same for the life of a VM, and differs when its VMID is reused. Key guests by it. */
  key: string;
  vmid: number;
  node: string;
  /** The Proxmox config: `name`, `memory`, `cores`, `scsihw`, `machine`, `smbios1`, `agent`, ... */
  config: Record<string, string>;
  /** Whether the config gives the guest an agent port. */
  agentEnabled: boolean;
  drives: AttachedDrive[];
  nics: AttachedNic[];
  /** The VMID of the template that this VM descends from. */
  clonedFrom?: number;
}

/** The agent's reply as it comes over the port: `{ return: ... }` or `{ error: ... }`. */
export type AgentReply = { return: unknown } | { error: { class: string; desc: string } };

export interface GuestBackend {
  /** The port that guests' sshd listens on; it becomes the simulator's `sshPort`. */
  readonly sshPort: number;

  /**
   * Powers on, and resolves once the machine runs, without waiting for it to boot. A rejection fails the
   * start task with its message. Call `poweredOff` when the guest turns itself off, as after `shutdown`.
   */
  start(vm: GuestVm, poweredOff: () => void): Promise<void>;

  /** Presses the power button and returns. The simulator waits for `poweredOff`, up to the task's timeout. */
  shutdown(vm: GuestVm): Promise<void>;

  /** Cuts the power, keeping the disks. Resolves once the machine is off; harmless if it already is. */
  stop(vm: GuestVm): Promise<void>;

  /** Freezes or thaws a running machine. */
  setPaused(vm: GuestVm, paused: boolean): Promise<void>;

  /** Takes the medium out of a running machine's CD drive. */
  eject(vm: GuestVm, slot: string): Promise<void>;

  /** Forgets a stopped VM and its disks. Also called for VMs that never started. */
  destroy(vm: GuestVm): Promise<void>;

  /**
   * Sends one command, such as `guest-network-get-interfaces`, to a running machine's agent port.
   * Resolves to undefined if nothing answers, at once or when `signal` aborts: the simulator holds its
   * worker until the agent timeout in either case, as Proxmox does.
   */
  agent(vm: GuestVm, command: string, signal: AbortSignal): Promise<AgentReply | undefined>;

  /** Bytes that a running machine has sent since it started. */
  netout(vm: GuestVm): number | Promise<number>;

  /** Stops every guest. The simulator calls it from its own `close`. */
  close(): Promise<void>;
}
