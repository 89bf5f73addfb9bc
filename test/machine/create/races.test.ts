import { expect, test } from 'vitest';
import type { FaultSpec } from '../../simulator/index.ts';
import { concurrently, create, simulate, watchForLitter } from '../../support/harness.ts';

const CLONE = /clone$/;
const answer = (status: number, reason: string) => ({ error: { status, reason } });

test('twenty concurrent creates get distinct VMIDs, and no loser touches a winner', async () => {
  const pve = await simulate({ durations: { taskStart: 10 } });
  const names = Array.from({ length: 20 }, (_, index) => `web-${index}`);
  const created = await Promise.all(names.map((name) => create(pve, name)));
  expect(created.map(({ vm }) => vm.config.name)).toEqual(names);
  expect(pve.vms()).toHaveLength(21);
  expect(pve.requestsTo(CLONE).length).toBeGreaterThan(20);
  expect(pve.requestsTo(/status\/stop$|^DELETE .*\/qemu\//)).toEqual([]);
  expect(pve.requestsTo(/status\/start$/)).toHaveLength(20);
  expect(pve.volumes('iso')).toEqual([]);
});

concurrently('a create gets past', () => {
  test.each<[string, FaultSpec]>([
    [
      'a storage lock that times out in the clone task',
      {
        match: CLONE,
        times: 2,
        failTask: "clone failed: cfs-lock 'storage-local' error: got lock request timeout",
      },
    ],
    [
      "a rival's lock on the new VMID",
      { match: CLONE, failTask: "can't lock file '/var/lock/qemu-server/lock-100.conf' - got timeout" },
    ],
    [
      'a conflict that only the task reports',
      { match: CLONE, failTask: 'unable to create VM 100: config file already exists' },
    ],
    [
      'workers that fail to start',
      { match: /^(POST|DELETE)/, times: 3, ...answer(500, 'got no worker upid - start worker failed') },
    ],
    ['a 595', { match: '/upload', times: 2, ...answer(595, 'Connection refused') }],
    ['a 596 for a start that did not run', { match: '/status/start', ...answer(596, 'Broken pipe') }],
    ['a reset keep-alive connection', { match: CLONE, reset: true }],
    [
      'a failed look at the running clone task',
      { match: /qmclone.*status$/, ...answer(500, 'ipcc_send_rec failed') },
    ],
  ])('%s', async (_what, spec) => {
    const pve = await simulate();
    const noLitter = watchForLitter(pve);
    const fault = pve.inject(spec);
    const { machine } = await create(pve);
    expect(fault.hits).toHaveLength(spec.times ?? 1);
    await machine.remove();
    await noLitter();
  });

  test.each(['pve1', 'pve2'])(
    'a rival on %s that takes the VMID first, and leaves it alone',
    async (node) => {
      const pve = await simulate({ nodes: 2 });
      let noLitter;
      pve.inject({
        match: CLONE,
        before({ params }) {
          pve.addVm({ vmid: Number(params.newid), name: 'web-1', pool: pve.pool, node });
          noLitter = watchForLitter(pve);
        },
      });
      const { machine } = await create(pve);
      await machine.remove();
      await noLitter();
    },
  );

  test('an edit of the VM between its read and its write, and keeps the edit', async () => {
    const pve = await simulate();
    const description = () => `Ask Ops first\n\n${pve.vm(100).config.description}`;
    pve.inject({ match: /^PUT/, nth: 2, before: () => pve.editVm(100, { description: description() }) });
    expect((await create(pve)).vm.config.description).toMatch(/^Ask Ops first\n\n.* state=ready/);
  });

  test('a dead first address, as does a removal', async () => {
    const pve = await simulate({ nodes: 2 });
    const noLitter = watchForLitter(pve);
    await pve.setApiOnline('pve1', false);
    const { machine } = await create(pve, 'web-1', { url: pve.urls.join() });
    await Promise.all([pve.setApiOnline('pve1', true), pve.setApiOnline('pve2', false)]);
    await machine.remove();
    await noLitter();
    expect([...new Set(pve.requests.map(({ via }) => via))]).toEqual(['pve2', 'pve1']);
  });
});

concurrently('after a lost reply', () => {
  test.each([
    ['the clone', CLONE],
    ['the start', /status\/start$/],
  ])('%s is not sent again', async (_what, match) => {
    const pve = await simulate({ durations: { linkedClone: 100, start: 100 } });
    pve.inject({ match, loseReply: { status: 596, reason: 'Connection timed out' } });
    await create(pve);
    expect(pve.requestsTo(match)).toHaveLength(1);
  });

  test('an extra disk is not allocated twice', async () => {
    const pve = await simulate();
    pve.inject({ match: /^PUT .*config$/, loseReply: true });
    await create(pve, 'web-1', { 'extra-disk': ['size=1G'] });
    expect(pve.volumes('images').filter(({ owner }) => owner === 100)).toHaveLength(2);
  });

  test('a clone that arrives late, behind its own repeat, makes no second VM', async () => {
    const pve = await simulate();
    const late = pve.inject({ match: CLONE, hang: 'before', before: () => pve.dropConnections() });
    pve.inject({ match: CLONE, before: () => late.release() });
    await create(pve);
    await pve.tasksFinished();
    expect(pve.requestsTo(CLONE).map(({ params }) => params.newid)).toEqual(['100', '100']);
    expect(pve.vms()).toHaveLength(2);
  });
});
