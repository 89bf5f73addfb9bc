import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { concurrently, create, failureOf, simulate, writesTo } from '../../support/harness.ts';

concurrently('create', () => {
  test('passes over a disabled local storage, and honours an explicit choice', async () => {
    const pve = await simulate({
      storages: [
        { id: 'disks', type: 'lvmthin' },
        { id: 'local', enabled: false },
        { id: 'isos' },
        { id: 'seeds' },
      ],
    });
    await create(pve, 'web-1');
    await create(pve, 'web-2', { 'iso-storage': 'seeds' });
    expect(pve.requestsTo('/upload').map(({ path }) => path.split('/')[4])).toEqual(['isos', 'seeds']);
  });

  test("takes a task's warnings for success, logs them and clones once", async () => {
    const pve = await simulate();
    pve.inject({ match: '/clone', warnTask: 'no IPAM entry' });
    const { progress } = await create(pve);
    expect(progress).toContainEqual({
      level: 'warning',
      message: expect.stringMatching(/WARNINGS: 1.*no IPAM entry/),
    });
    expect(pve.requestsTo('/clone')).toHaveLength(1);
  });

  test('keeps the key and the record private to the user', async () => {
    const { directory } = await create(await simulate());
    const paths = [directory, ...readdirSync(directory).map((file) => join(directory, file))];
    expect(paths).toContain(join(directory, 'id_rsa'));
    expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  });

  test('tells an unknown node from an empty reply', async () => {
    const pve = await simulate();
    expect((await failureOf(create(pve, 'web-1', { node: 'pve7' }))).message).toContain(
      'there is no node pve7',
    );
    pve.inject({ error: { status: 200, reason: 'OK', body: '' } });
    expect((await failureOf(create(pve))).message).toContain('with an empty reply');
  });
});

for (const [version, agentPrivilege] of [
  [8, 'VM.Monitor'],
  [9, 'VM.GuestAgent.Audit'],
] as const) {
  concurrently(`a pool-scoped token on ${version}`, () => {
    test('is enough with the least privileges', async () => {
      const pve = await simulate({ version });
      pve.revoke('/pool/rancher', [
        'Pool.Audit',
        ...['CPU', 'Cloudinit', 'Disk', 'HWType', 'Memory', 'Network'].map((part) => `VM.Config.${part}`),
      ]);
      const { machine, vm } = await create(pve);
      expect(vm.pool).toBe('rancher');
      await machine.remove();
    });

    test('is told every missing privilege, with its path, before anything changes', async () => {
      const pve = await simulate({ version });
      pve.revoke('/sdn/zones/localnetwork/vmbr0');
      pve.revoke('/pool/rancher', [agentPrivilege, 'VM.Config.Memory']);
      pve.revoke('/storage/local', ['Datastore.AllocateTemplate']);
      const { message } = await failureOf(create(pve, 'web-1', { memory: '2G' }));
      expect(message).toContain('lacks SDN.Use on /sdn/zones/localnetwork/vmbr0');
      expect(message).toContain(`lacks VM.Config.Memory, ${agentPrivilege} on /pool/rancher`);
      expect(message).toContain('lacks Datastore.AllocateTemplate on /storage/local');
      expect(message.match(/pveum acl modify/g)).toHaveLength(3);
      expect(writesTo(pve)).toEqual([]);
    });
  });
}
