import { expect, test } from 'vitest';
import { groupOf } from '../../../src/machine/create/placement.ts';
import { concurrently, create, failureOf, simulate } from '../../support/harness.ts';

const GIB = 2 ** 30;
const AUTO = { node: 'auto' };
const fleet = (group, count) => Array.from({ length: count }, (_, index) => `${group}-${index + 1}`);
const createAll = (pve, names, options?) =>
  Promise.all(names.map((name) => create(pve, name, { ...AUTO, ...options })));
const spread = (pve, names) =>
  pve.nodes.map((node) => names.filter((name) => pve.vm(name).node === node.name).length);
const logOf = ({ progress }) => progress.map(({ message }) => message).join('\n');

test.each([
  ['prod-etcd-x7k2p-9qz4m', 'prod-etcd'],
  ['prod-pool1-6d9f7c8b5a-tq2vw', 'prod-pool1'],
  ['runner-ab12-ci-1700000000-0a1b2c3d', 'runner-ab12-ci'],
  ['k8s-Worker12', 'k8s-worker'],
  ['web-3.dc2.lan', 'web.dc2.lan'],
  ['prod-admin-panel', 'prod-admin-panel'],
  ['7', '7'],
])('%s belongs to the group %s', (name, group) => expect(groupOf(name)).toBe(group));

concurrently('placement', () => {
  test('three machines at once land one on each of three unequal nodes', async () => {
    const pve = await simulate({ nodes: [{}, { memory: 64 * GIB }, { memory: 32 * GIB }] });
    pve.grant('/nodes', ['Sys.Audit']);
    await createAll(pve, fleet('etcd', 3));
    expect(spread(pve, fleet('etcd', 3))).toEqual([1, 1, 1]);
  });

  test('two groups at the same instant each spread evenly', async () => {
    const pve = await simulate({ nodes: 3, durations: { taskStart: 10, linkedClone: 30 } });
    await createAll(pve, [...fleet('worker', 6), ...fleet('etcd', 3)]);
    expect([spread(pve, fleet('worker', 6)), spread(pve, fleet('etcd', 3))]).toEqual([
      [2, 2, 2],
      [1, 1, 1],
    ]);
  });

  test('rivals in a vmid-range go for its lowest free VMID, past VMs that they cannot see', async () => {
    const pve = await simulate({ nodes: 3, durations: { taskStart: 10, linkedClone: 30 } });
    for (const vmid of [1000, 1001, 1003]) pve.addVm({ vmid });
    const made = await createAll(pve, fleet('web', 6), { 'vmid-range': '1000-1999' });
    expect(made.map(({ vm }) => vm.vmid).toSorted()).toEqual([1002, 1004, 1005, 1006, 1007, 1008]);
    expect(spread(pve, fleet('web', 6))).toEqual([2, 2, 2]);
  });

  test('a lone create gets past 2,000 VMs that it cannot see in a few guesses', async () => {
    const pve = await simulate();
    for (let vmid = 10_000; vmid < 12_000; vmid++) pve.addVm({ vmid });
    const { vm } = await create(pve, 'web-1', { 'vmid-range': '10000-999999' });
    expect(vm.vmid).toBeGreaterThanOrEqual(12_000);
    expect(pve.requestsTo('GET /cluster/nextid').length).toBeLessThanOrEqual(6);
  });

  test('among the named nodes the one with most memory wins, and the log says why', async () => {
    const pve = await simulate({ nodes: [{}, { memory: 16 * GIB }, { memory: 32 * GIB }] });
    pve.grant('/nodes', ['Sys.Audit']);
    expect(logOf(await create(pve, 'web-1', { node: 'PVE2,pve3' }))).toContain(
      'on pve3: fewest machines of web (pve2 0, pve3 0); 30.0 GiB of memory free',
    );
  });

  test('without node statistics the least loaded node wins', async () => {
    const pve = await simulate({ nodes: 3 });
    for (const node of ['pve1', 'pve3']) pve.addVm({ node, pool: pve.pool, running: true });
    expect(logOf(await create(pve, 'web-1', AUTO))).toMatch(/on pve2: .*no node statistics/);
  });

  test('nodes that cannot host the clone are passed over, each with its reason', async () => {
    const pve = await simulate({
      nodes: [{ bridges: ['vmbr0'], memory: 3 * GIB }, { bridges: ['vmbr9'] }, { cpus: 2 }, {}, {}, {}, {}],
    });
    pve.grant('/nodes', ['Sys.Audit']);
    pve.grant('/mapping/pci/gpu', ['Mapping.Use']);
    const names = pve.nodes.map(({ name }) => name);
    pve.addPciMapping(
      'gpu',
      names.filter((name) => name !== 'pve4'),
    );
    pve.storage('local').nodes = names.filter((name) => name !== 'pve5');
    await pve.setNodeOnline('pve6', false);
    const options = {
      memory: '2G',
      'processor-cores': 4,
      'pci-mapping': 'gpu',
      'extra-disk': '1G,storage=local',
    };
    const made = await create(pve, 'web-1', { ...AUTO, ...options });
    expect(made.vm.node).toBe('pve7');
    for (const reason of [
      /pve1: .*1024 MiB of memory free/,
      /pve2: bridge vmbr0/,
      /pve3: .*2 CPUs/,
      /pve4: .*no device/,
      /pve5: storage local/,
    ])
      expect(logOf(made)).toMatch(reason);
  });

  test('with no node left the error has every reason, but one named node may be overcommitted', async () => {
    const pve = await simulate({ nodes: 2 });
    pve.grant('/nodes', ['Sys.Audit']);
    expect((await failureOf(create(pve, 'web-1', { ...AUTO, memory: '511G' }))).message).toMatch(
      /pve1 has .*\n- pve2 has/,
    );
    expect((await create(pve, 'web-1', { node: 'pve2', memory: '511G' })).vm.node).toBe('pve2');
  });

  test("without node the clone stays on the template's", async () => {
    expect((await create(await simulate({ nodes: 3, template: { node: 'pve2' } }))).vm.node).toBe('pve2');
  });
});
