import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { openMachine } from '../../src/index.ts';
import {
  concurrently,
  create,
  failureOf,
  optionsFor,
  simulate,
  temporaryDirectory,
  watchForLitter,
} from '../support/harness.ts';
import { accessTo, sshServer } from '../support/ssh-server.ts';

const AGENT_CALL = '/agent/';
const sourceOf = ({ progress }) =>
  progress.map(({ message }) => /^Found the guest .* through (.*)/.exec(message)?.[1]).find(Boolean);
/** As a later process would ask. */
const addressNow = (pve, { record }, options?) => openMachine(record, optionsFor(pve, options)).address();

async function withLeases(guests = {}, options = {}) {
  const leaseFile = join(temporaryDirectory(), 'leases');
  return [
    await simulate({ leaseFile, guests: { agent: 'absent', ...guests }, ...options }),
    { 'lease-file': leaseFile },
  ];
}

concurrently("finding a machine's address", () => {
  test("a stock image gets the user's packages and users, and is found by one question to the stand-in", async () => {
    const pve = await simulate({ guests: { agent: 'stand-in' }, template: { config: { agent: null } } });
    const made = await create(pve, 'web-1', {
      'cloud-config': '#cloud-config\npackages: [vim]\nusers: [bob]',
    });
    expect(pve.guests.get('web-1').seed.config).toMatchObject({
      packages: ['vim'],
      users: [{ name: 'service' }, 'bob'],
    });
    expect([sourceOf(made), pve.requestsTo(AGENT_CALL).length]).toEqual(['agent', 1]);
  });

  test('a guest whose traffic is not counted is found all the same', async () => {
    const pve = await simulate({ guests: { countsTraffic: false } });
    const made = await create(pve, 'web-1', { timeout: 18 });
    expect([sourceOf(made), pve.requestsTo(AGENT_CALL).length]).toEqual(['agent', 1]);
  });

  test('link-local, zoned, Docker and CNI addresses do not end the wait for the lease', async () => {
    const extraInterfaces = ['docker0', 'cni0'].map((name, n) => ({
      name,
      mac: `02:42:00:00:00:0${n}`,
      addresses: [`127.17.${n}.1/16`],
    }));
    const pve = await simulate({
      guests: { dhcp: false, extraInterfaces, extraAddresses: ['169.254.7.7/16', 'fe80::1%eth0/64'] },
    });
    pve.inject({ match: AGENT_CALL, nth: 2, after: () => pve.guests.get('web-1').set({ dhcp: true }) });
    const { machine } = await create(pve);
    expect(machine.record.address).toBe(pve.guests.get('web-1').address);
  });

  test('clones with one machine-id get different addresses', async () => {
    const pve = await simulate({ guests: { machineId: 'stale' } });
    const [one, two] = await Promise.all([create(pve, 'web-1'), create(pve, 'web-2')]);
    expect(one.machine.record.address).not.toBe(two.machine.record.address);
  });

  test("the address outlasts kube-vip's and a replaced host key, and follows a new lease", async () => {
    const pve = await simulate();
    const { machine } = await create(pve);
    const guest = pve.guests.get('web-1');
    await guest.set({ extraAddresses: ['127.0.0.2/32', '127.0.0.3/24'] });
    guest.replaceHostKey();
    expect(await addressNow(pve, machine)).toBe(guest.address);
    await guest.set({ extraAddresses: ['127.0.0.2/32'] });
    const renewed = await guest.changeAddress();
    expect(await addressNow(pve, machine)).toBe(renewed);
  });

  test('after a start the agent is left alone until the guest has sent something', async () => {
    const pve = await simulate();
    const { machine } = await create(pve);
    pve.durations.guestNetwork = 600_000;
    await machine.restart();
    pve.requests.length = 0;
    // Connecting gets about a quarter of the timeout, which must be enough on a busy host.
    await expect(addressNow(pve, machine, { timeout: 5 })).rejects.toThrow('agent: not asked');
    expect(pve.requestsTo(AGENT_CALL)).toEqual([]);
  });

  test('a right that is lost after preflight is named at once', async () => {
    const pve = await simulate();
    pve.inject({ match: '/status/start', after: () => pve.revoke('/pool/rancher', ['VM.GuestAgent.Audit']) });
    const { message } = await failureOf(create(pve, 'web-1', { 'ip-sources': 'agent' }));
    expect(message).toMatch(/agent: unavailable: .*VM\.GuestAgent\.Audit[^]*no address source is available/);
  });

  test('a lease finds the guest, again when it changes, and the agent is never asked', async () => {
    const [pve, options] = await withLeases();
    const made = await create(pve, 'web-1', options);
    expect(sourceOf(made)).toBe('dhcp (lease files here)');
    expect(await addressNow(pve, made.machine)).toBe(pve.guests.get('web-1').address);
    expect(pve.requestsTo(AGENT_CALL)).toEqual([]);
    const renewed = await pve.guests.get('web-1').changeAddress();
    expect(await addressNow(pve, made.machine)).toBe(renewed);
  });

  test('a stale lease that points at another SSH server is passed over, and that server is told nothing', async () => {
    const [pve, options] = await withLeases({ dhcp: false });
    const stranger = await sshServer({ host: pve.guests.dhcp.spareAddress(), port: pve.sshPort });
    const [started, made] = [pve.guests.nextStarted(), create(pve, 'web-1', options)];
    const guest = await started;
    pve.guests.dhcp.record({ mac: guest.vm.nics[0].mac, address: stranger.host, expires: 0 });
    await vi.waitUntil(() => stranger.seen.connections > 0, 20_000);
    await guest.set({ dhcp: true });
    expect((await made).machine.record.address).toBe(guest.address);
    expect(stranger.seen.logins).toEqual([]);
  });

  test("Proxmox's own IPAM finds a guest on a VNet", async () => {
    const pve = await simulate({ guests: { agent: 'absent' } });
    pve.addVnet();
    pve.grant('/sdn/zones/simple1/vnet1', ['SDN.Use', 'SDN.Audit']);
    expect(sourceOf(await create(pve, 'web-1', { bridge: 'vnet1' }))).toBe('dhcp (SDN IPAM)');
  });

  test("the node's neighbour table finds it, across a dropped connection", async () => {
    const [pve, { 'lease-file': leases }] = await withLeases({ dhcp: false });
    const prelude = `ip() { awk '{ print $3, "dev vmbr0 lladdr", $2, "STALE" }' '${leases}'; }`;
    const node = await sshServer({ prelude });
    const made = create(pve, 'web-1', { 'ip-sources': 'arp', ...accessTo(node) });
    await vi.waitUntil(() => node.seen.logins.length > 1, 20_000);
    node.dropConnections();
    await vi.waitUntil(() => node.seen.connections > 1, 20_000);
    await pve.guests.get('web-1').set({ dhcp: true });
    expect(sourceOf(await made)).toBe('arp (on the node)');
  });

  test("with no address anywhere, the error names the VM and each source's result", async () => {
    const [pve, options] = await withLeases({ agent: 'silent', dhcp: false });
    const noLitter = watchForLitter(pve);
    const node = await sshServer();
    const untrusted = { ...accessTo(node), 'node-ssh-fingerprint': 'a'.repeat(43) };
    const { code, message } = await failureOf(create(pve, 'web-1', { ...options, ...untrusted, timeout: 8 }));
    expect(code).toBe('guest-unreachable');
    for (const words of [
      "web-1 (VM 100 on pve1) while finding the guest's address",
      'agent: silent',
      'dhcp (SDN IPAM): unavailable',
      'dhcp (lease files here): no valid lease for bc:24:11',
      'arp (here): no entry',
      'arp (on the node): unavailable: the SSH host key',
      'The shortest way out',
    ])
      expect(message).toContain(words);
    await noLitter();
  });

  test('a guest that never read the seed is called that', async () => {
    const pve = await simulate({ guests: { readsSeed: false } });
    await expect(create(pve, 'web-1', { timeout: 8 })).rejects.toThrow(
      'The guest answers but never read the seed',
    );
  });
});
