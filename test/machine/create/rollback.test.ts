import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openMachine, readRecord } from '../../../src/index.ts';
import type { FaultSpec } from '../../simulator/index.ts';
import {
  cliWith,
  concurrently,
  create,
  failureOf,
  optionsFor,
  simulate,
  temporaryDirectory,
  watchForLitter,
} from '../../support/harness.ts';

const refusal = { error: { status: 500, reason: 'out of luck' } };

concurrently('a failed create', () => {
  test.each<[string, FaultSpec]>([
    ['cloning the template', { match: '/clone', failTask: 'out of luck' }],
    ['uploading the seed', { match: '/upload', ...refusal }],
    ['configuring the VM', { match: /^PUT/, ...refusal }],
    ['starting the VM', { match: '/status/start', failTask: 'out of luck' }],
    ['removing the seed', { match: /^DELETE/, failTask: 'out of luck' }],
  ])('names the step (%s), ends with the cause and leaves nothing', async (step, spec) => {
    const pve = await simulate({ template: { config: { protection: 1 } } });
    const noLitter = watchForLitter(pve);
    const directory = join(temporaryDirectory(), 'web-1');
    pve.inject(spec);
    const { code, message } = await failureOf(create(pve, 'web-1', {}, { directory }));
    expect(code).toBe('proxmox');
    expect(message).toMatch(
      new RegExp(`^Could not create web-1 .*while ${step}\\.\\n[^]*\\nCause: .*out of luck$`),
    );
    await noLitter();
    expect(existsSync(directory)).toBe(false);
  });

  test('whose rollback fails too reports the first error, and can be removed later', async () => {
    const pve = await simulate();
    const noLitter = watchForLitter(pve);
    const directory = temporaryDirectory();
    pve.inject({ match: '/status/start', failTask: 'the first error' });
    pve.inject({ match: /^DELETE .*\/qemu\//, ...refusal });
    const { message } = await failureOf(create(pve, 'web-1', {}, { directory }));
    expect(message).toMatch(
      /\(VM 100 on pve1\)[^]*task log: [^]*LEFT BEHIND: VM 100[^]*Cause: .*the first error$/,
    );
    expect(pve.volumes('iso')).toEqual([]);
    await openMachine(readRecord(directory), optionsFor(pve)).remove();
    await noLitter();
  });

  test.each(['/upload', '/status/start'])(
    'at %s can be kept, without its seed, and removed later',
    async (match) => {
      const pve = await simulate({ template: { config: { protection: 1 } } });
      const noLitter = watchForLitter(pve);
      const directory = temporaryDirectory();
      pve.inject({ match, ...refusal });
      const { message } = await failureOf(create(pve, 'web-1', { 'keep-on-failure': true }, { directory }));
      expect(message).toContain('Kept VM 100');
      expect(pve.vm(100).config.description).toContain('state=kept');
      expect(JSON.stringify([pve.vm(100).config, pve.volumes()])).not.toContain('.iso');
      await openMachine(readRecord(directory), optionsFor(pve)).remove();
      await noLitter();
    },
  );

  test('that runs out of time still has time to roll back', async () => {
    const pve = await simulate({ guests: { boots: false } });
    const noLitter = watchForLitter(pve);
    const { message } = await failureOf(create(pve, 'web-1', { timeout: 3 }));
    expect(message).toContain('timed out after 3s');
    await noLitter();
  });

  test('stays under 3 KiB however much the guest printed, and keeps its last words', async () => {
    const output = `${`${'é'.repeat(400)}\n`.repeat(100)}the last words\n`;
    const pve = await simulate({ guests: { cloudInitErrors: ['scripts_user failed'], output } });
    const { code, message } = await failureOf(create(pve));
    expect(code).toBe('cloud-init');
    expect(Buffer.byteLength(message)).toBeLessThan(3072);
    expect(message).toMatch(
      /guest: the last words\nRemoved VM 100\.\nDeleted .*\.iso\.\nCause: .*scripts_user failed/,
    );
  });
});

concurrently('an interrupted create', () => {
  test.each([
    ['clone', 'qmclone', 'linkedClone'],
    ['upload, on another node,', 'imgcopy', 'upload'],
    ['start', 'qmstart', 'start'],
  ])('waits for its %s and undoes it, even with keep-on-failure', async (_what, task, duration) => {
    const pve = await simulate({ nodes: 2, template: { node: 'pve2' }, durations: { [duration]: 500 } });
    const noLitter = watchForLitter(pve);
    const interruption = new AbortController();
    pve.inject({ match: `:${task}:`, before: () => interruption.abort() });
    const error = await failureOf(create(pve, 'web-1', { 'keep-on-failure': true }, interruption));
    expect(error.code).toBe('interrupted');
    await noLitter();
  });

  test.each(['SIGINT', 'SIGTERM'] as const)('is rolled back by the command line on %s', async (signal) => {
    const pve = await simulate({ guests: { cloudInitHangs: true } });
    const noLitter = watchForLitter(pve);
    const cli = cliWith(pve.env);
    const creating = cli(['create', 'web-1']);
    await pve.guests.nextStarted();
    creating.child.kill(signal);
    expect(await creating).toMatchObject({ code: 130, stderr: expect.stringContaining('Removed VM 100') });
    await noLitter();
    expect(existsSync(cli.directoryOf('web-1'))).toBe(false);
  });
});
