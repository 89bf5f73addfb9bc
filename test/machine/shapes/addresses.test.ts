import { networkInterfaces } from 'node:os';
import { expect, test } from 'vitest';
import { leastPrivileges } from '../../simulator/world.ts';
import { createInPlugin } from '../../support/harness-plugin.ts';
import { concurrently, create, failureOf, simulate, writesTo } from '../../support/harness.ts';
import { sshServer } from '../../support/ssh-server.ts';

const HAS_IPV6 = Object.values(networkInterfaces())
  .flat()
  .some(({ address }) => address === '::1');

/** A network without DHCP, and guests without an agent. */
async function staticNetwork() {
  const pve = await simulate({ guests: { dhcp: false, agent: 'absent' } });
  const at = (host) => `${pve.guests.staticSubnet}.${host}`;
  const pool = (size) => ({ ip: `${at(20)}-${at(19 + size)}/24`, 'vmid-range': '1000-1999' });
  return { pve, at, pool };
}
const addressOf = ({ machine }) => machine.record.address;

concurrently('static addresses', () => {
  test('one needs no source and no agent privilege, and outlasts a restart without the seed', async () => {
    const { pve, at } = await staticNetwork();
    pve.revoke('/pool/rancher', ['VM.GuestAgent.Audit']);
    const { machine } = await create(pve, 'web-1', { ip: `${at(20)}/32`, gateway: at(1), nameserver: at(2) });
    await machine.restart();
    expect(await machine.address()).toBe(at(20));
    expect(pve.guests.get('web-1').seed.network.ethernets.net0).toMatchObject({
      addresses: [`${at(20)}/32`],
      routes: [{ via: at(1), 'on-link': true }],
      nameservers: { addresses: [at(2)] },
    });
    expect(pve.requestsTo(/agent|ipams/)).toEqual([]);
  });

  test("one in the user's network-config is used, and the file arrives as it is", async () => {
    const { pve, at } = await staticNetwork();
    const text = `version: 2 # mine\nethernets:\n  ens18: {addresses: [${at(7)}/24]}\n`;
    expect(addressOf(await create(pve, 'web-1', { 'network-config': text }))).toBe(at(7));
    expect(pve.guests.get('web-1').seed.files['network-config']).toBe(text);
  });

  test('one that already answers is refused before cloning', async () => {
    const { pve, at } = await staticNetwork();
    await sshServer({ host: at(20), port: pve.sshPort });
    await expect(create(pve, 'web-1', { ip: `${at(20)}/24` })).rejects.toThrow(`${at(20)} already answers`);
    expect(writesTo(pve)).toEqual([]);
  });

  test("a pool serves tokens that cannot see each other's VMs", async () => {
    const { pve, at, pool } = await staticNetwork();
    const { '/pool/rancher': onPool, ...others } = leastPrivileges(pve.cluster);
    pve.addPool('other');
    const token = pve.addToken('other@pve!ci', {
      ...others,
      '/pool/other': onPool,
      '/vms/9000': ['VM.Audit', 'VM.Clone'],
    });
    const other = { 'token-id': token.id, 'token-secret': token.secret, 'resource-pool': 'other' };
    const made = await Promise.all(
      [{}, other, {}, other].map((who, n) => create(pve, `web-${n}`, { ...pool(4), ...who })),
    );
    expect(made.map(addressOf).toSorted()).toEqual([20, 21, 22, 23].map(at));
  });

  test('a pool says when it is exhausted, and gets an address back on removal', async () => {
    const { pve, at, pool } = await staticNetwork();
    const first = await create(pve, 'web-1', pool(2));
    await (await create(pve, 'web-2', pool(2))).machine.kill();
    expect((await failureOf(create(pve, 'web-3', pool(2)))).message).toContain(
      'the address pool is exhausted: each of its VMIDs, 1000-1001',
    );
    await first.machine.remove();
    expect(addressOf(await create(pve, 'web-3', pool(2)))).toBe(at(20));
  });

  test('a pool skips an address that a stranger has', async () => {
    const { pve, at, pool } = await staticNetwork();
    await sshServer({ host: at(20), port: pve.sshPort });
    const made = await create(pve, 'web-1', pool(2));
    expect([addressOf(made), made.vm.vmid]).toEqual([at(21), 1001]);
    await expect(create(pve, 'web-2', pool(2))).rejects.toThrow('its address answers although no VM has it');
  });

  test.runIf(HAS_IPV6)('an IPv6-only guest completes, and is bracketed in its URL', async () => {
    const pve = await simulate({ guests: { ipv6Only: true } });
    const { plugin } = await createInPlugin(pve.env);
    expect(await plugin.call('GetURL')).toBe('tcp://[::1]:2376');
  });
});
