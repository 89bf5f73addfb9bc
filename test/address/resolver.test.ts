import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { resolveAddress } from '../../src/address/resolver.ts';
import { SshFailure } from '../../src/guest/dial.ts';
import { ProxmoxError } from '../../src/proxmox/errors.ts';
import { withDeadline } from '../../src/support/waiting.ts';

// The fake clock reaches only the global timers.
vi.mock('node:timers/promises', () => ({
  setTimeout: (ms, _value, { signal }) =>
    new Promise((resolve, reject) => setTimeout(() => (signal.aborted ? reject : resolve)(), ms)),
}));
beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

const [A, B, V6] = ['10.0.0.1', '10.0.0.2', 'fd00::1'];
const TIMEOUT_MS = 180_000;

/** `network` gives an address's failure at this moment, or nothing if the guest is there. */
async function search(sources, network, preferred?) {
  const [warnings, open] = [[], new Set()];
  const outcome = withDeadline(TIMEOUT_MS, undefined, (signal) =>
    resolveAddress({
      sources,
      async prove({ address }) {
        const stage = await network(address);
        if (stage) throw new SshFailure(stage, `is ${stage}`);
        const proof = { address };
        open.add(proof);
        return proof;
      },
      discard: (proof) => open.delete(proof),
      preferred,
      signal,
      report: (level, message) => level === 'warning' && warnings.push(message),
    }),
  ).catch((error) => error);
  const ended = outcome.then(() => Date.now());
  await vi.runAllTimersAsync();
  return Object.assign(await outcome, { endedAt: await ended, warnings, open: [...open] });
}

const leases = (...addresses) => ({ name: 'leases', look: async () => ({ addresses }) });
const failing = (name, error, traits?) => ({ name, ...traits, look: () => Promise.reject(error) });

function agent(addresses = () => []) {
  const askedAt = [];
  const look = async () => (
    askedAt.push(Date.now()),
    { addresses: addresses(), note: 'silent', againInMs: 1000 }
  );
  return { name: 'agent', firstHand: true, costly: true, look, askedAt };
}

describe('the race', () => {
  it('passes over a stale address for the one that a later source brings', async () => {
    const found = await search(
      [leases(A), agent(() => (Date.now() > 5000 ? [B] : []))],
      (address) => address === A && 'wrong-key',
    );
    expect(found).toMatchObject({ address: B, source: { name: 'agent' } });
  });

  it('spares the agent while a lease looks like the booting guest', async () => {
    const source = agent();
    expect((await search([source, leases(A)], () => Date.now() < 20_000 && 'refused')).address).toBe(A);
    expect(source.askedAt).toEqual([0]);
  });

  it('goes back to the agent when that address never opens its port', async () => {
    const found = await search(
      [leases(A), agent(() => (Date.now() ? [B] : []))],
      (address) => address === A && 'refused',
    );
    expect(found.address).toBe(B);
  });

  it('does not spare it for the address that the machine had before', async () => {
    const source = agent(() => (Date.now() ? [B] : []));
    await search([leases(A), source], (address) => address === A && 'refused', A);
    expect(source.askedAt).toEqual([0, 1000]);
  });

  it.each([
    ['IPv4 before IPv6', [V6, A], undefined, A],
    ['the address it had before any other', [A, B, V6], B, B],
    ["a source's first choice", [B, A], undefined, B],
  ])('takes %s, and closes the other connections', async (_, addresses, preferred, winner) => {
    const slowly = (address) => new Promise((done) => setTimeout(done, address === winner ? 50 : 1));
    const found = await search([leases(...addresses)], slowly, preferred);
    expect([found.address, found.open]).toEqual([winner, [found.proof]]);
  });

  it('settles for IPv6 when IPv4 cannot be reached', async () => {
    expect((await search([leases(A, V6)], (address) => address === A && 'silent')).address).toBe(V6);
  });

  it('never turns a flood of addresses into a scan', async () => {
    const tried = new Set();
    const flood = Array.from({ length: 250 }, (_, host) => `10.0.0.${host + 1}`);
    await search([leases(...flood)], (address) => (tried.add(address), 'wrong-key'));
    expect(tried.size).toBe(32);
  });
});

describe('a search that fails', () => {
  it('lists what each source said, and the shortest way out', async () => {
    const error = await search([agent(), failing('leases', new Error('no file'))], () => undefined);
    expect(error).toMatchObject({
      code: 'guest-unreachable',
      evidence: ['agent: silent', 'leases: unavailable: no file'],
    });
    expect(error.message).toMatch(/^no address was found .*timed out after 3m.*a static address/);
  });

  it('ends at once when no source is available, and warns of a missing privilege', async () => {
    const denied = new ProxmoxError('forbidden', 'needs VM.GuestAgent.Audit');
    expect(await search([failing('agent', denied, { costly: true })], () => undefined)).toMatchObject({
      endedAt: 0,
      message: expect.stringContaining('no address source is available'),
      warnings: ['Skipping agent: needs VM.GuestAgent.Audit'],
    });
  });

  it.each([
    ['silent', 'cannot be reached from here'],
    ['refused', 'no SSH server listens'],
    ['no-handshake', 'Something other than a working SSH server'],
    ['login-refused', 'read the seed but refuses the login'],
  ])('explains a guest that is %s, whatever a stale entry does', async (stage, advice) => {
    const error = await search([leases(A, B)], (address) => (address === A ? 'wrong-key' : stage));
    expect(error.message).toContain(advice);
    expect(error.evidence).toContain(`${B} is ${stage}`);
  });

  it("gives up early on a guest that keeps another host key, but outwaits the template's", async () => {
    const error = await search([agent(() => [A])], () => 'wrong-key');
    expect(error.message).toContain('The guest answers but never read the seed');
    expect(error.endedAt).toBeLessThan(TIMEOUT_MS);
    expect((await search([agent(() => [A])], vi.fn().mockReturnValueOnce('wrong-key'))).address).toBe(A);
  });

  it('names both causes when only a lease leads to another host key', async () => {
    const error = await search([leases(A)], () => 'wrong-key');
    expect(error.message).toContain('the entry is stale, or the guest never read the seed');
  });
});
