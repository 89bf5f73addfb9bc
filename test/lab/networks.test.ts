import { expect, test } from 'vitest';
import { create } from '../scenarios/support/machines.ts';
import { askAgent } from '../scenarios/support/proxmox.ts';
import { IPV6_BRIDGE, NODE_BRIDGE } from './layout.ts';
import { AGENTLESS_TEMPLATE as template } from './proxmox.ts';

test('the stand-in finds an IPv6-only guest, and makes way for the agent that the user-data installs', async () => {
  const { machine, address, ssh } = await create('ipv6', {
    template,
    bridge: IPV6_BRIDGE,
    'cloud-config': '#cloud-config\npackages: [qemu-guest-agent]\nruncmd: [systemctl start qemu-guest-agent]',
  });

  expect(address).toMatch(/^fd77::2:/);
  expect(await ssh('ip -4 address show scope global')).toBe('');
  expect(await ssh('systemctl show qemu-guest-agent --value -p NRestarts -p ActiveState')).toBe('0\nactive');
  // Only the real agent lists the loopback interface.
  expect(await askAgent(machine)).toContainEqual(expect.objectContaining({ name: 'lo' }));
  expect(machine.record.hasAgent).toBe(true);
});

test('a /32 with an off-link gateway is reached through that gateway, also after a reboot without the seed', async () => {
  const { machine, address, ssh, booted } = await create('off-link', {
    template,
    bridge: NODE_BRIDGE,
    ip: '10.77.9.9/32',
    gateway: '10.77.1.1',
  });
  expect(address).toBe('10.77.9.9');

  await machine.restart();
  await booted();

  expect(await ssh('ip route show default')).toMatch(/^default via 10\.77\.1\.1 .*onlink$/);
});
