import { expect, test } from 'vitest';
import { openMachine } from '../../src/index.ts';
import { concurrently, create, failureOf, optionsFor, simulate } from '../support/harness.ts';

/** A machine that has just been restarted, and whose SSH server is not up. */
async function restarted({ isStatic }) {
  const pve = await simulate();
  const ip = isStatic ? `${pve.guests.staticSubnet}.20/24` : undefined;
  const { machine: created, vm } = await create(pve, 'web-1', { ip });
  const guest = pve.guests.get('web-1');
  await guest.set({ sshd: false });
  await created.restart();

  const said: string[] = [];
  const interruption = new AbortController();
  const hooks = { onWaiting() {} };
  const machine = openMachine(created.record, optionsFor(pve), {
    signal: interruption.signal,
    onProgress({ level, message }) {
      if (level !== 'debug' && message.includes('SSH')) said.push(`${level}: ${message}`);
      if (message.startsWith('Waiting for SSH')) hooks.onWaiting();
    },
  });
  return { machine, vm, guest, said, hooks, interruption, address: created.record.address };
}

concurrently('waiting for a machine that boots again', () => {
  test.each([false, true])('lasts until SSH answers (static address: %s)', async (isStatic) => {
    const { machine, guest, said, hooks, address } = await restarted({ isStatic });
    let isListening = false;
    hooks.onWaiting = () => setTimeout(() => guest.set({ sshd: (isListening = true) }), 300);
    expect(await machine.address({ wait: true })).toBe(address);
    expect(isListening).toBe(true);
    expect(said).toEqual([`info: Waiting for SSH at ${address}`]);
  });

  test('is not cut short by an address that was just looked up without waiting', async () => {
    const { machine, guest, said, hooks } = await restarted({ isStatic: true });
    await machine.address();
    expect(said).toEqual([]);
    hooks.onWaiting = () => guest.set({ sshd: true });
    await machine.address({ wait: true });
    expect(said).toHaveLength(1);
  });

  test('ends with a warning, not a failure, if SSH stays silent', async () => {
    const { machine, vm, said, address } = await restarted({ isStatic: true });
    vm.run!.startedAt -= 118_000;
    expect(await machine.address({ wait: true })).toBe(address);
    expect(said.at(-1)).toMatch(`warning: SSH is not up yet: ${address} refuses connections on port`);
  });

  test('is skipped for a machine that has been running for long', async () => {
    const { machine, vm, said, address } = await restarted({ isStatic: true });
    vm.run!.startedAt -= 3_600_000;
    expect(await machine.address({ wait: true })).toBe(address);
    expect(said).toEqual([]);
  });

  test('ends at a server whose host key an admin has replaced', async () => {
    const { machine, guest, said, hooks } = await restarted({ isStatic: true });
    machine.record.hostKey = 'ssh-ed25519 AAAA';
    hooks.onWaiting = () => guest.set({ sshd: true });
    await machine.address({ wait: true });
    expect(said).toEqual([expect.stringMatching(/^info/)]);
  });

  test('can be interrupted', async () => {
    const { machine, hooks, interruption } = await restarted({ isStatic: true });
    hooks.onWaiting = () => interruption.abort();
    expect((await failureOf(machine.address({ wait: true }))).code).toBe('interrupted');
  });
});
