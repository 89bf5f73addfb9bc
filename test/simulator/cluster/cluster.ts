import type { Durations } from '../durations.ts';
import { fail } from '../errors.ts';
import type { GuestBackend } from '../guest-backend.ts';
import { Access } from './access.ts';
import { Locks } from './locks.ts';
import { Sdn } from './sdn.ts';
import { Statistics } from './statistics.ts';
import { Storages } from './storage.ts';
import { Task } from './tasks.ts';
import type { TaskOrigin } from './tasks.ts';
import type { Vm } from './vm.ts';

export interface ClusterNode {
  name: string;
  /** Where its API listens, and the address of its first bridge. */
  address: string;
  /** Its API port; 0 until one has been picked. */
  port: number;
  online: boolean;
  cpus: number;
  /** Bytes. */
  memory: number;
  /** Bytes in use apart from its running VMs. */
  memoryUsed: number;
  bridges: string[];
  fingerprint: string;
}

/** The whole state of the simulated Proxmox. */
export class Cluster {
  readonly major: 8 | 9;
  readonly durations: Durations;
  readonly backend: GuestBackend;
  readonly access: Access;
  readonly statistics: Statistics;
  readonly nodes = new Map<string, ClusterNode>();
  readonly vms = new Map<number, Vm>();
  readonly pools = new Set<string>();
  readonly tasks = new Map<string, Task>();
  readonly storages = new Storages();
  readonly sdn = new Sdn();
  /** Mapping name to the nodes that have the device. */
  readonly pciMappings = new Map<string, string[]>();
  /** What download-url finds at a URL without asking the network. */
  readonly downloads = new Map<string, Buffer>();
  /** The datacenter's range for new IDs; `upper` is exclusive. */
  nextIdRange?: { lower?: number; upper?: number };
  #locks = new Locks();
  #timers = new Set<NodeJS.Timeout>();

  constructor(major: 8 | 9, durations: Durations, backend: GuestBackend) {
    this.major = major;
    this.durations = durations;
    this.backend = backend;
    this.access = new Access(major, (vmid) => this.vms.get(vmid)?.pool);
    this.statistics = new Statistics(major);
  }

  findVm(node: string, vmid: string | number) {
    const vm = this.vms.get(Number(vmid));
    return vm?.node === node && vm.type === 'qemu' ? vm : undefined;
  }

  /** A VM on another node is as missing as one that is gone. */
  loadVm(node: string, vmid: string | number) {
    return (
      this.findVm(node, vmid) ??
      fail(`Configuration file 'nodes/${node}/qemu-server/${vmid}.conf' does not exist`)
    );
  }

  /** As `loadVm`, in the words that stop, shutdown and clone use. */
  locateVm(node: string, vmid: string | number) {
    return (
      this.findVm(node, vmid) ?? fail(`unable to find configuration file for VM ${vmid} on node '${node}'`)
    );
  }

  startTask(origin: TaskOrigin, body: (task: Task) => unknown) {
    const task = new Task(origin, 1000 + this.tasks.size, this.durations.taskStart, body);
    this.tasks.set(task.upid, task);
    return task;
  }

  /** VM locks are files on one node, so they do not exclude another node's clone. */
  withVmLock<T>(
    {
      node,
      vmid,
      task,
      wait = this.durations.vmLockWait,
    }: { node: string; vmid: string | number; task?: Task; wait?: number },
    work: () => T | Promise<T>,
  ) {
    const timeout = `can't lock file '/var/lock/qemu-server/lock-${vmid}.conf' - got timeout`;
    return this.#locks.hold({ name: `${node}/vm/${vmid}`, wait, timeout, task }, work);
  }

  withStorageLock<T>(node: string, id: string, work: () => T | Promise<T>) {
    const [name, timeout] = this.storages.get(id).shared
      ? [`storage/${id}`, `cfs-lock 'storage-${id}' error: got lock request timeout`]
      : [`${node}/storage/${id}`, `can't lock file '/var/lock/pve-manager/pve-storage-${id}' - got timeout`];
    return this.#locks.hold({ name, wait: this.durations.storageLockWait, timeout }, work);
  }

  /** For what Proxmox's daemons do on their own. */
  later(ms: number, action: () => void) {
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      action();
    }, ms);
    this.#timers.add(timer);
  }

  runningTasks() {
    return [...this.tasks.values()].filter((task) => task.exitstatus === undefined);
  }

  async close() {
    const running = this.runningTasks();
    for (const task of running) task.interrupt();
    await Promise.all(running.map((task) => task.done));
    for (const timer of this.#timers) clearTimeout(timer);
    await this.backend.close();
  }
}
