/** Every delay of the simulator, in milliseconds. These defaults keep tests quick. */
export const QUICK = {
  /** How long a request holds one of its node's three workers. */
  request: 0,
  /** From a task's UPID being returned until it starts work. Racing clones pass their checks in this gap. */
  taskStart: 1,
  linkedClone: 4,
  fullClone: 8,
  /** How long each new disk holds its storage's lock. */
  diskAllocation: 1,
  upload: 2,
  /** Config, resize, template, delete, pause and resume tasks. */
  smallTask: 1,
  start: 4,
  stop: 2,
  /** From the end of a reboot task until the VM is started again. */
  rebootGap: 20,
  /** Until the HA manager acts on a request. */
  haReaction: 40,
  /** The period of the statistics behind /cluster/resources and /pools. Infinity freezes them. */
  listingLag: 1000,
  /** How long a silent agent blocks a worker. */
  agentTimeout: 30,
  /** The penalty for a 401, and for an upload's 403. */
  authPenalty: 0,
  vmLockWait: 500,
  cloneLockWait: 50,
  storageLockWait: 10_000,
  /** After this, a request that waits for or holds a worker is answered 596, and still runs. */
  proxyTimeout: 30_000,
  keepAlive: 5000,
  ticketLifetime: 7_200_000,
  /** The length of one second in a `timeout` parameter. */
  timeoutSecond: 10,
  /** The built-in guests' first boot, each counted from power-on. */
  guestNetwork: 5,
  guestStandIn: 8,
  guestAgent: 10,
  guestSshd: 10,
  guestCloudInit: 20,
  /** From the power button until a built-in guest is off. */
  guestShutdown: 5,
};

export type Durations = typeof QUICK;

/** Proxmox's own time limits, which a real guest needs. */
export const REAL_LIMITS = {
  agentTimeout: 3000,
  vmLockWait: 10_000,
  cloneLockWait: 1000,
  timeoutSecond: 1000,
};

/**
 * From measurements of Proxmox VE 8.4 with an emulated Debian 12 guest. The full clone, stop, reboot gap and
 * HA figures are estimates, as is the split of a task's time into its steps.
 */
export const realistic: Durations = {
  ...QUICK,
  ...REAL_LIMITS,
  request: 12,
  taskStart: 15,
  linkedClone: 65,
  fullClone: 1500,
  diskAllocation: 12,
  upload: 20,
  smallTask: 35,
  start: 580,
  stop: 250,
  rebootGap: 500,
  haReaction: 10_000,
  listingLag: 10_000,
  authPenalty: 3000,
  guestNetwork: 17_000,
  guestStandIn: 28_000,
  guestAgent: 36_000,
  guestSshd: 37_000,
  guestCloudInit: 43_500,
  guestShutdown: 3000,
};
