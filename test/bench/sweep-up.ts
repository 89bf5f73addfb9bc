import { setTimeout as delay } from 'node:timers/promises';
import { onlineNodeNames } from '../../src/proxmox/cluster.ts';
import { deleteVolume } from '../../src/proxmox/storage.ts';
import { outwaitTasks } from '../../src/proxmox/tasks.ts';
import { drivesOf } from '../../src/proxmox/vm-config.ts';
import { changePower, destroyVm, listVms, readConfig } from '../../src/proxmox/vms.ts';

/** Proxmox tidies up after each stopped VM in the background, which the next run must not pay for. */
const SETTLE_MS = 3000;

/** Removes this run's VMs, whose names start with its random prefix, and their seeds: not every driver does. */
export function sweepUp(bench) {
  return bench.api(async (api) => {
    const nodes = await onlineNodeNames(api);
    await outwaitTasks(api, nodes, () => true);
    const vms = (await Promise.all(nodes.map((node) => listVms(api, node)))).flat();
    for (const vm of vms.filter(({ name }) => name?.startsWith(`${bench.prefix}-`))) {
      const isSeed = new RegExp(`/(docker-machine-seed-.*|user-data-${vm.vmid})\\.iso$`);
      const seeds = drivesOf(await readConfig(api, vm)).filter(({ volume }) => isSeed.test(volume));
      if (vm.status === 'running') await changePower(api, vm, 'stop');
      await destroyVm(api, vm);
      for (const { volume } of seeds) await deleteVolume(api, vm.node, volume);
    }
    if (!bench.simulator) await delay(SETTLE_MS);
  });
}
