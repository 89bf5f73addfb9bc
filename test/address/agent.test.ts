import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { gateForFirstBoot, gateForLaterBoot, gateForReconnection } from '../../src/address/agent-gate.ts';
import { addressesOfNic, agentSource } from '../../src/address/agent.ts';
import { AGENT_READY_BYTES } from '../../src/cloud-init/first-boot.ts';
import { ProxmoxError } from '../../src/proxmox/errors.ts';
import { agentInterface } from '../simulator/guests/network.ts';

const MAC = 'bc:24:11:0a:0b:0c';
const nic = (mac, ...addresses) => agentInterface({ name: 'eth', mac, addresses });

it("takes only the configured MAC's usable addresses: the lease, then virtual ones, then IPv6", () => {
  const interfaces = [
    nic('02:42:00:00:00:01', '172.17.0.1/16'),
    nic(undefined, '10.42.0.0/32'),
    nic(MAC),
    nic(MAC.toUpperCase(), 'fe80::1%eth0/64', 'fd00::2/64', '169.254.1.1/16', '10.0.0.1/32', '10.0.0.9/24'),
  ];
  expect(addressesOfNic(interfaces, MAC)).toEqual(['10.0.0.9', '10.0.0.1', 'fd00::2']);
});

describe('the pace of asking', () => {
  beforeEach(() => vi.useFakeTimers({ now: 0, toFake: ['Date'] }));
  afterEach(() => vi.useRealTimers());
  const pass = (ms) => vi.setSystemTime(Date.now() + ms);

  /** Follows the source on a clock of its own, until it has an address or ten minutes are over. */
  async function boot({ gate, netout = () => 0, agentAt = Infinity, booting = 0 }) {
    const calls = { status: 0, agentAt: [] };
    const get = async (path) => {
      if (path.endsWith('/current')) return (calls.status++, { netout: netout() });
      if (path.endsWith('/qemu'))
        return Array.from({ length: booting }, (_, vmid) => ({ vmid, status: 'running', uptime: 9 }));
      calls.agentAt.push(Date.now());
      if (Date.now() >= agentAt) return { result: [nic(MAC, '10.0.0.9/24')] };
      pass(3000);
      throw new ProxmoxError('agent-silent', 'not running');
    };
    const api = { get, until: () => api, impatient: () => api };
    const source = agentSource(api, { node: 'pve1', vmid: 100 }, MAC, gate);
    for (let finding; Date.now() < 600_000; pass(finding.againInMs)) {
      finding = await source.look();
      if (finding.addresses.length > 0) break;
    }
    return calls;
  }
  const burstAt = (ms) => () => (Date.now() < ms ? 1312 : AGENT_READY_BYTES);

  it('asks once, after the guest has signalled, and looks at its status sparingly until then', async () => {
    const calls = await boot({ gate: gateForFirstBoot(900_000), netout: burstAt(30_000), agentAt: 30_000 });
    expect(calls.agentAt).toHaveLength(1);
    expect(calls.status).toBeLessThan(25);
  });

  it('without a signal asks at doubling intervals', async () => {
    const { agentAt } = await boot({ gate: gateForFirstBoot(900_000) });
    expect(agentAt[0]).toBeGreaterThan(35_000);
    expect([4, 5]).toContain(agentAt.length);
  });

  it('during a reboot asks only a few times, and again as soon as the guest signals anew', async () => {
    const netout = () => (Date.now() < 50_000 ? 5 : 6) * AGENT_READY_BYTES;
    const { agentAt } = await boot({ gate: gateForReconnection(), netout, agentAt: 50_000 });
    expect(agentAt.length).toBeLessThan(8);
    expect(agentAt.at(-1)).toBeLessThanOrEqual(53_000);
  });

  it('asks in time for a short timeout', async () => {
    expect((await boot({ gate: gateForFirstBoot(30_000), agentAt: 0 })).agentAt[0]).toBeLessThan(15_000);
  });

  it('keeps ten silent guests from holding more than two of the three workers', async () => {
    const { agentAt } = await boot({ booting: 9 });
    expect((10 * agentAt.length * 3000) / 600_000).toBeLessThan(2);
  });

  it('after a start waits for the first packet, but not for a guest that has long been up', async () => {
    const gate = gateForLaterBoot({ netout: 0, uptime: 1 });
    const calls = await boot({ gate, netout: () => Number(Date.now() > 17_000), agentAt: 17_000 });
    expect(calls.agentAt).toHaveLength(1);
    expect(gateForLaterBoot({ netout: 0, uptime: 61 })).toBeUndefined();
  });
});
