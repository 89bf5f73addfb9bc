// What people and Proxmox's own jobs do to a machine, or around it, while we work.
import { EventEmitter, once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generateKeyPair } from '../../src/guest/keys.ts';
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

concurrently('a machine among other work', () => {
  test('keeps its IPv4 address across a restart in which IPv6 comes first', async () => {
    const pve = await simulate();
    const { machine } = await create(pve);
    const before = await machine.address();
    await pve.guests.get('web-1').set({ extraAddresses: ['::1/64'], leaseDelay: 700 });
    await machine.restart();
    expect(await machine.address({ wait: true })).toBe(before);
  });

  test('that was made a template is not removed', async () => {
    const pve = await simulate();
    const { machine, vm } = await create(pve);
    await machine.stop();
    pve.editVm(vm.vmid, { template: 1 });
    const unharmed = watchForLitter(pve);
    expect((await failureOf(machine.remove())).message).toContain('has been made a template');
    await unharmed();
  });

  test('that was renamed is still removed by the record saved before its create', async () => {
    const pve = await simulate();
    const noLitter = watchForLitter(pve);
    const { machine, vm } = await create(pve);
    pve.editVm(vm.vmid, { name: 'look-at-me' });
    const early = { ...machine.record, stage: 'planned', vmid: undefined, node: undefined, uuid: undefined };
    await openMachine(early, optionsFor(pve)).remove();
    await noLitter();
  });

  test('is rolled back while its own user watches its console', async () => {
    const pve = await simulate({ guests: { cloudInitErrors: ['failed'] } });
    const viewer = new EventEmitter();
    const watching = { node: 'pve1', type: 'vncproxy', id: 100, caller: pve.tokens.driver.id };
    pve.inject({
      match: '/status/start',
      after: () => pve.cluster.startTask(watching, () => once(viewer, 'close')),
    });
    expect((await failureOf(create(pve))).message).toContain('Removed VM 100');
    viewer.emit('close');
  });

  test('is removed although its node-ssh-key file has gone', async () => {
    const pve = await simulate();
    const noLitter = watchForLitter(pve);
    const key = join(temporaryDirectory(), 'key');
    writeFileSync(key, generateKeyPair().privateKey);
    const { machine } = await create(pve);
    const options = { ...machine.record.options, 'node-ssh-user': 'root', 'node-ssh-key': key };
    rmSync(key);
    await openMachine({ ...machine.record, options }, optionsFor(pve)).remove();
    await noLitter();
  });

  test.each([/POST .*\/clone$/, /PUT .*\/config$/])(
    "is created despite a backup's lock at %s",
    async (match) => {
      const pve = await simulate();
      pve.inject({ match, times: 2, error: { status: 500, reason: 'VM is locked (backup)' } });
      expect((await create(pve)).machine.record.stage).toBe('ready');
    },
  );

  test('names a lock that outlasts the timeout', async () => {
    const pve = await simulate();
    pve.inject({ match: '/clone', times: 1000, error: { status: 500, reason: 'VM is locked (backup)' } });
    const { message } = await failureOf(create(pve, 'web-1', { timeout: 3 }));
    expect(message).toMatch(/timed out after 3s; the last failure: .*VM is locked \(backup\)/);
  });

  test('leaves an API address that has no quorum for the next', async () => {
    const pve = await simulate({ nodes: 2 });
    pve.inject({ match: '/clone', error: { status: 500, reason: 'cluster not ready - no quorum?' } });
    await create(pve, 'web-1', { url: pve.urls.join(',') });
    expect(pve.requestsTo('/clone').map(({ via }) => via)).toEqual(['pve1', 'pve2']);
  });

  test('whose guest runs no command says what the guest said', async () => {
    const stderr = 'Password change required but no TTY available.';
    const pve = await simulate({ guests: { exec: () => ({ code: 1, stderr }) } });
    const noLitter = watchForLitter(pve);
    const failure = await failureOf(create(pve));
    expect(failure.code).toBe('guest-unreachable');
    expect(failure.message).toContain(`accepts the login but runs no command (${stderr})`);
    await noLitter();
  });

  test("on another node names the right that would show the template's storage", async () => {
    const pve = await simulate({
      nodes: 2,
      storages: [
        { id: 'shared', type: 'nfs' },
        { id: 'fast', type: 'nfs' },
      ],
    });
    pve.revoke('/storage/shared', [
      'Datastore.Allocate',
      'Datastore.AllocateSpace',
      'Datastore.AllocateTemplate',
      'Datastore.Audit',
    ]);
    const { message } = await failureOf(create(pve, 'web-1', { node: 'pve2', storage: 'fast' }));
    expect(message).toContain('lacks Datastore.Audit on /storage/shared');
  });
});
