import { expect, test } from 'vitest';
import { concurrently, create, failureOf, simulate, writesTo } from '../../support/harness.ts';

const clones = (pve) => writesTo(pve).filter((line) => line.endsWith('/clone'));
const addTemplate = (pve, vmid, name, more?) => pve.addTemplate({ vmid, name, pool: pve.pool, ...more });

concurrently('templates', () => {
  test.each([9001, 'Ubuntu-24', 'tag:K8s'])('%s names one, and no ordinary VM', async (template) => {
    const pve = await simulate();
    const config = { tags: 'k8s;lts' };
    addTemplate(pve, 9001, 'ubuntu-24', { config });
    pve.addVm({ name: 'ubuntu-24', pool: pve.pool, config });
    const { vm } = await create(pve, 'web-1', { template });
    expect([clones(pve), vm.config.tags]).toEqual([['POST /nodes/pve1/qemu/9001/clone'], 'docker-machine']);
  });

  test("one that the cluster's listing does not know by name yet is found", async () => {
    const pve = await simulate({ durations: { listingLag: Infinity } });
    pve.vm(9000).config.name = 'renamed';
    await create(pve, 'web-1', { template: 'renamed' });
    expect(clones(pve)).toHaveLength(1);
  });

  test("with a copy on each node's local storage, the chosen node's copy is cloned", async () => {
    const pve = await simulate({ nodes: 3, storages: [{ id: 'local' }] });
    for (const n of [2, 3]) addTemplate(pve, 9000 + n, 'debian-template', { node: `pve${n}` });
    for (const name of ['etcd-1', 'etcd-2', 'etcd-3'])
      await create(pve, name, { template: 'debian-template' });
    expect(clones(pve).toSorted()).toEqual([
      'POST /nodes/pve1/qemu/9000/clone',
      'POST /nodes/pve2/qemu/9002/clone',
      'POST /nodes/pve3/qemu/9003/clone',
    ]);
  });

  test('one on thick LVM, which cannot link, is copied', async () => {
    const pve = await simulate({ storages: [{ id: 'thick', type: 'lvm' }, { id: 'local' }] });
    expect((await create(pve)).vm.config.scsi0).toMatch(/^thick:vm-100-disk-0/);
  });

  test.each([
    [
      'an ambiguous name',
      { template: 'debian-template' },
      (pve) => addTemplate(pve, 9001, 'debian-template'),
      '9000 (debian-template) on pve1, 9001 (debian-template) on pve1',
    ],
    [
      'an unknown name',
      { template: 'debain' },
      () => {},
      'no template named debain; the visible ones are 9000 (debian-template)',
    ],
    ['an unknown VMID', { template: 9001 }, () => {}, 'no template with VMID 9001'],
    [
      'one outside the pool',
      { template: 9001 },
      (pve) => pve.addTemplate({ vmid: 9001 }),
      'lacks VM.Audit, VM.Clone on /vms/9001',
    ],
    [
      'an ordinary VM',
      { template: 500 },
      (pve) => pve.addVm({ vmid: 500, pool: pve.pool }),
      'VM 500 is not a template',
    ],
    [
      'a container',
      { template: 500 },
      (pve) => pve.addVm({ vmid: 500, pool: pve.pool, type: 'lxc' }),
      '500 is a container',
    ],
    [
      'one on an offline node',
      { template: 9001 },
      (pve) => (addTemplate(pve, 9001, 'far', { node: 'pve2' }), pve.setNodeOnline('pve2', false)),
      'on pve2, which is offline',
    ],
    [
      "one on another node's local storage",
      { template: 9001, node: 'pve2' },
      (pve) => addTemplate(pve, 9001, 'near', { disk: { storage: 'local' } }),
      'pve2 has no copy of the template',
    ],
    [
      'a clone to local storage on another node',
      { node: 'pve2', storage: 'local' },
      () => {},
      'needs a shared storage',
    ],
  ])('%s is refused before anything changes', async (_, options, prepare, words) => {
    const pve = await simulate({ nodes: 2 });
    await prepare(pve);
    expect((await failureOf(create(pve, 'web-1', options))).message).toContain(words);
    expect(writesTo(pve)).toEqual([]);
  });
});
