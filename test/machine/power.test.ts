import { expect, test } from 'vitest';
import { concurrently, create, failureOf, simulate, writesTo } from '../support/harness.ts';

const actionsOn = (pve) => writesTo(pve).flatMap((line) => /\/status\/(\w+)$/.exec(line)?.[1] ?? []);

async function running(simulatorOptions?, options?) {
  const pve = await simulate(simulatorOptions);
  pve.grant('/', ['Sys.Console']);
  const created = await create(pve, 'web-1', options);
  pve.requests.length = 0;
  return { pve, ...created };
}

concurrently('power', () => {
  test.each([8, 9] as const)(
    'each operation ends in its state on %i, and can be repeated',
    async (version) => {
      const { pve, machine } = await running({ version });
      for (const [method, state] of [
        ['stop', 'stopped'],
        ['start', 'running'],
        ['kill', 'stopped'],
      ]) {
        await machine[method]();
        await machine[method]();
        expect(await machine.state()).toBe(state);
      }
      await machine.restart();
      await machine.restart();
      expect(await machine.state()).toBe('running');
      expect(actionsOn(pve)).toEqual(['shutdown', 'start', 'stop', 'start', 'shutdown', 'start']);
    },
  );

  test('the state takes two requests, and neither asks the agent', async () => {
    const { pve, machine } = await running();
    expect(await machine.state()).toBe('running');
    expect(pve.requests.map(({ line }) => line).toSorted()).toEqual([
      'GET /nodes/pve1/qemu/100/config',
      'GET /nodes/pve1/qemu/100/status/current',
    ]);
  });

  test('a paused VM shows as paused, resumes on start, and is woken to hear a stop', async () => {
    const { pve, machine, vm } = await running();
    await pve.pauseVm(vm.vmid);
    expect(await machine.state()).toBe('paused');
    await machine.start();
    await pve.pauseVm(vm.vmid);
    await machine.stop();
    expect([vm.status, ...actionsOn(pve)]).toEqual(['stopped', 'resume', 'resume', 'shutdown']);
  });

  test('a hibernated VM shows as saved, and starts', async () => {
    const { pve, machine, vm } = await running();
    await pve.stopVm(vm.vmid);
    pve.editVm(vm.vmid, { lock: 'suspended' });
    expect(await machine.state()).toBe('saved');
    await machine.start();
    expect(vm.status).toBe('running');
  });

  test('under HA an operation returns when the manager has acted, not when it was asked', async () => {
    const { machine, vm } = await running({ durations: { haReaction: 150 } }, { ha: true });
    for (const [method, status] of [
      ['stop', 'stopped'],
      ['start', 'running'],
      ['kill', 'stopped'],
    ]) {
      await machine[method]();
      expect(vm.status).toBe(status);
    }
  });

  test('a guest that ignores the shutdown keeps running, and the error points to kill', async () => {
    const { machine, vm } = await running({
      guests: { ignoresShutdown: true },
      durations: { timeoutSecond: 1 },
    });
    expect((await failureOf(machine.stop())).message).toContain('use kill');
    expect(vm.status).toBe('running');
  });

  test('kill gets past a pending shutdown', async () => {
    const { pve, machine, vm } = await running({
      guests: { ignoresShutdown: true },
      durations: { timeoutSecond: 1000 },
    });
    const asked = pve.inject({ match: /qmshutdown.*status$/ });
    const stopping = failureOf(machine.stop());
    await asked.fired;
    await machine.kill();
    expect(vm.status).toBe('stopped');
    await stopping;
  });

  test('every operation follows a VM that keeps migrating', async () => {
    const { pve, machine, vm } = await running({ nodes: 2 });
    for (const method of ['state', 'stop', 'start', 'restart', 'address', 'kill']) {
      pve.migrateVm(vm.vmid, vm.node === 'pve1' ? 'pve2' : 'pve1');
      await machine[method]();
      expect(machine.record.node).toBe(vm.node);
    }
    expect(vm.status).toBe('stopped');
  });

  test('a VM that migrates between the look and the write is followed', async () => {
    const { pve, machine, vm } = await running({ nodes: 2 });
    pve.inject({ match: '/status/stop', before: () => pve.migrateVm(vm.vmid, 'pve2') });
    await machine.kill();
    expect(vm.status).toBe('stopped');
  });

  test('a restart whose replies are lost is still one shutdown and one start', async () => {
    const { pve, machine, vm } = await running();
    pve.inject({ match: /^POST/, times: 2, loseReply: true });
    await machine.restart();
    expect([vm.status, ...actionsOn(pve)]).toEqual(['running', 'shutdown', 'start']);
  });

  test('a missing privilege is reported as such', async () => {
    const { pve, machine } = await running();
    pve.revoke(`/pool/${pve.pool}`, ['VM.PowerMgmt']);
    expect((await failureOf(machine.kill())).message).toContain('VM.PowerMgmt');
  });
});
