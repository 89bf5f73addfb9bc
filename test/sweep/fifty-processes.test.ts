import { expect, test } from 'vitest';
import { callPlugin, planInPlugin } from '../support/harness-plugin.ts';
import { simulate, watchForLitter } from '../support/harness.ts';

const COUNT = 50;
const [FIRST, LAST] = [2000, 2000 + COUNT];

test.each([
  ['vmid-range', { 'pve-vmid-range': `${FIRST}-${LAST}` }],
  ["the datacenter's range", {}],
])('fifty creates from separate processes all succeed inside %s', async (_range, flags) => {
  const pve = await simulate({ durations: { request: 3, taskStart: 15, linkedClone: 65 } });
  if (!('pve-vmid-range' in flags)) pve.setNextIdRange(FIRST, LAST + 1);
  // With one VMID taken by a VM that the token cannot see, the range has none to spare.
  pve.addVm({ vmid: FIRST + 3 });
  const noLitter = watchForLitter(pve);
  const names = Array.from({ length: COUNT }, (_, index) => `web-${index}`);
  const plans = await Promise.all(names.map((name) => planInPlugin(pve.env, flags, name)));

  await Promise.all(plans.map(({ plugin }) => plugin.call('Create')));

  const saved = await Promise.all(plans.map(({ plugin }) => plugin.save().finally(() => plugin.close())));
  const vmids = saved.map(({ PVE }) => PVE.vmid);
  expect(vmids.map((vmid) => pve.vm(vmid).config.name)).toEqual(names);
  expect([Math.min(...vmids), Math.max(...vmids)]).toEqual([FIRST, LAST]);
  expect(pve.vms()).toHaveLength(COUNT + 2);
  expect(pve.requestsTo(/status\/stop$|^DELETE .*\/qemu\//)).toEqual([]);
  console.log(`${pve.requestsTo(/clone$/).length} clone requests, ${pve.requests.length} in all`);

  await Promise.all(saved.map((record) => callPlugin(record, 'Remove')));
  await noLitter();
});
