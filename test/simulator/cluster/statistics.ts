import { bootDiskSize, cpuCount, isTemplate, memoryMiB } from './vm.ts';
import type { Vm } from './vm.ts';

/** The figures that every listing of a VM shares. */
export function usageOf(vm: Vm, major: number) {
  const maxmem = memoryMiB(vm.config) * 2 ** 20;
  const mem = vm.run ? maxmem : 0;
  return {
    name: vm.config.name ?? `VM ${vm.vmid}`,
    status: vm.run ? 'running' : 'stopped',
    uptime: vm.run ? Math.floor((Date.now() - vm.run.startedAt) / 1000) : 0,
    cpu: 0,
    mem,
    maxmem,
    disk: 0,
    maxdisk: bootDiskSize(vm.config),
    netin: 0,
    netout: vm.run?.netout ?? 0,
    ...(major === 9 && { memhost: mem }),
  };
}

/**
 * What the statistics daemon last saw. A new VM has no sample until the next round, and a sample outlives
 * its VM, so a reused VMID shows its predecessor.
 */
export class Statistics {
  #samples = new Map<number, object>();
  #sampledAt = Date.now();
  #major: number;

  constructor(major: number) {
    this.#major = major;
  }

  sample(vm: Vm) {
    const usage = usageOf(vm, this.#major);
    const template = isTemplate(vm) ? 1 : 0;
    this.#samples.set(vm.vmid, {
      ...usage,
      template,
      maxcpu: cpuCount(vm.config),
      diskread: 0,
      diskwrite: 0,
    });
  }

  sampleIfDue(vms: Iterable<Vm>, period: number) {
    if (Date.now() - this.#sampledAt < period) return;
    this.#sampledAt = Date.now();
    for (const vm of vms) this.sample(vm);
  }

  row({ vmid, type, node }: Vm, nodeOnline: boolean) {
    const sample = this.#samples.get(vmid);
    return {
      id: `${type}/${vmid}`,
      type,
      vmid,
      node,
      ...sample,
      ...(!(sample && nodeOnline) && { status: 'unknown' }),
    };
  }
}
