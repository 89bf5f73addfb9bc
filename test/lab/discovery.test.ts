// Guests with no agent, each left with one way to be found.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { beginCreate, BOOT, create, finishCreate } from '../scenarios/support/machines.ts';
import { run } from '../scenarios/support/programs.ts';
import { scratchDirectory } from '../scenarios/support/site.ts';
import { LEASE_FILE, NODE_ADDRESS, NODE_BRIDGE, NODE_HOST_KEY, NODE_LOGIN_KEY } from './layout.ts';
import { AGENTLESS_TEMPLATE as template, pve } from './proxmox.ts';

const throughNode = {
  template,
  bridge: NODE_BRIDGE,
  'node-ssh-key': NODE_LOGIN_KEY,
  'node-ssh-fingerprint': (await run('ssh-keygen', ['-l', '-f', NODE_HOST_KEY])).split(' ')[1],
};

test('ARP alone finds a guest; a lease alone finds its twin, past a stale lease that points at the first', async () => {
  const first = await create('arp', { template, 'ip-sources': 'arp' });
  expect(first.found().source).toBe('arp (here)');

  const staleFile = join(scratchDirectory(), 'dnsmasq.leases');
  const creation = beginCreate('lease', {
    template,
    'ip-sources': 'dhcp',
    'lease-file': [staleFile, LEASE_FILE],
  });
  await vi.waitUntil(() => creation.messages.includes('Starting the VM'), BOOT);
  const [mac] = /(\w\w:){5}\w\w/.exec(pve.vm(creation.name).config.net0.toLowerCase())!;
  // It outlasts the real lease, so it is the first choice.
  writeFileSync(staleFile, `${Math.floor(Date.now() / 1000) + 86_400} ${mac} ${first.address} * *\n`);
  const second = await finishCreate(creation);

  expect(second.found().source).toBe('dhcp (lease files here)');
  expect(await second.ssh('hostname')).toBe(second.name);
  expect(await second.ssh('cat /etc/machine-id')).toBe(await first.ssh('cat /etc/machine-id'));
  expect(second.address).not.toBe(first.address);
  // The driver knocked at the stale address, and left before it offered a key.
  expect(await first.ssh('sudo journalctl --unit ssh')).toMatch(/from 10\.77\.0\.2 .*\[preauth\]/);
});

test.each([
  ['dhcp', `root@${NODE_ADDRESS}`, 'dhcp (lease files on the node)'],
  ['arp', `root@${NODE_ADDRESS}:22`, 'arp (on the node)'],
])('%s alone finds a guest through SSH to %s', async (source, login, reported) => {
  const { name, ssh, found } = await create(`node-${source}`, {
    ...throughNode,
    'node-ssh-user': login,
    'ip-sources': source,
  });

  expect(found().source).toBe(reported);
  expect(await ssh('hostname')).toBe(name);
});
