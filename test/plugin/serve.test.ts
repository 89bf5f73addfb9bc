import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { callPlugin, openPlugin, planInPlugin } from '../support/harness-plugin.ts';
import { concurrently, failureOf, run, simulate, watchForLitter } from '../support/harness.ts';
import { PLUGIN_BINARY } from '../support/plugin-client.ts';
import { connectRpc } from '../support/rpc-client.ts';

/** A plugin in the middle of a Create that will not end by itself. */
async function creating() {
  const pve = await simulate({ guests: { cloudInitHangs: true } });
  const noLitter = watchForLitter(pve);
  const { plugin, planned } = await planInPlugin(pve.env);
  const outcome = plugin.call('Create').catch((error) => error);
  return { pve, noLitter, plugin, planned, outcome, guest: await pve.guests.nextStarted() };
}

concurrently('the plugin process', () => {
  test('run by hand says what it is, and answers --version', async () => {
    const [bare, version] = await Promise.all([run(PLUGIN_BINARY, []), run(PLUGIN_BINARY, ['--version'])]);
    expect(bare).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('driver for Proxmox VE'),
    });
    expect(version).toMatchObject({ code: 0, stdout: `${manifest.version}\n` });
  });

  test("serves one connection only, whatever its client's arguments, and exits when that goes", async () => {
    const plugin = await openPlugin({}, { args: ['--version', 'create', '--help'] });
    await expect(connectRpc(plugin.address)).rejects.toThrow('ECONNREFUSED');
    expect(await plugin.call('DriverName')).toBe('pve');
    expect(await plugin.disconnect()).toEqual({ code: 0, signal: null });
  });

  test('answers heartbeats during a long Create', async () => {
    const { plugin, outcome, guest } = await creating();
    expect(await Promise.race([outcome, plugin.call('Heartbeat').then(() => 'beat')])).toBe('beat');
    await guest.set({ cloudInitHangs: false });
    expect(await outcome).not.toBeInstanceOf(Error);
  });

  test('rolls back on SIGTERM, and tells its client', async () => {
    const { plugin, outcome, noLitter } = await creating();
    void plugin.kill('SIGTERM');
    expect((await outcome).message).toMatch(/Removed VM 100[^]*Cause: interrupted/);
    await noLitter();
    expect(await plugin.disconnect()).toEqual({ code: 0, signal: null });
  });

  test.each([
    ['Ctrl-C hits it and its client together', 'SIGINT'],
    ['only its client is killed', undefined],
  ] as const)('rolls back when %s', async (_when, signal) => {
    const { plugin, noLitter } = await creating();
    if (signal) void plugin.kill(signal);
    expect(await plugin.disconnect()).toEqual({ code: 0, signal: null });
    await noLitter();
  });

  test('killed after the start leaves a VM and a seed that the record saved before Create removes', async () => {
    const { pve, plugin, planned, noLitter } = await creating();
    await plugin.kill();
    expect(pve.volumes('iso')).toHaveLength(1);
    await callPlugin(planned, 'Remove');
    await noLitter();
  });

  test.each([8, 9] as const)(
    'killed while its clone is running and invisible on %i is outwaited by Remove',
    async (version) => {
      const pve = await simulate({ version });
      const noLitter = watchForLitter(pve);
      const { plugin, planned } = await planInPlugin(pve.env);
      const clone = pve.inject({ match: '/clone', holdTask: 'stub', after: () => plugin.kill() });
      await failureOf(plugin.call('Create'));
      pve.inject({ match: /qmclone.*status$/, nth: 2, before: () => clone.release() });
      await callPlugin(planned, 'Remove');
      expect(pve.requestsTo('DELETE /nodes/pve1/qemu/100')).toHaveLength(1);
      await noLitter();
    },
  );
});
