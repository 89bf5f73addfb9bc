import { expect, test } from 'vitest';
import { planInPlugin } from '../support/harness-plugin.ts';
import { simulate } from '../support/harness.ts';

const COUNT = 20;

test.each(['shared', 'local'])(
  'twenty processes on three nodes with %s storage get distinct pool addresses and an even spread',
  async (storage) => {
    const pve = await simulate({
      nodes: 3,
      storages: storage === 'local' ? [{ id: 'local' }] : undefined,
      guests: { dhcp: false },
      durations: { request: 3, taskStart: 15, linkedClone: 65 },
    });
    for (const node of storage === 'local' ? ['pve2', 'pve3'] : [])
      pve.addTemplate({ name: 'debian-template', node, pool: pve.pool });
    const pool = Array.from({ length: COUNT }, (_, index) => `${pve.guests.staticSubnet}.${20 + index}`);
    const flags = {
      'pve-node': 'auto',
      'pve-ip': `${pool[0]}-${pool.at(-1)}/24`,
      'pve-vmid-range': '1000-1999',
    };
    const env = { ...pve.env, PVE_TEMPLATE: 'debian-template' };
    const plans = await Promise.all(pool.map((_, index) => planInPlugin(env, flags, `web-${index}`)));

    await Promise.all(plans.map(({ plugin }) => plugin.call('Create')));

    const addresses = await Promise.all(plans.map(({ plugin }) => plugin.call('GetIP')));
    expect(addresses.toSorted()).toEqual(pool);
    const nodes = plans.map((_, index) => pve.vm(`web-${index}`).node);
    expect(pve.nodes.map(({ name }) => nodes.filter((node) => node === name).length).toSorted()).toEqual([
      6, 7, 7,
    ]);
  },
);
