import { expect, test } from 'vitest';
import { concurrently, create, failureOf, simulate, writesTo } from '../../support/harness.ts';

const GRANT =
  /^ +pveum role add (\S+) --privs (\S+); pveum acl modify (\S+)(?: --propagate 0)? --roles \1 --users (\S+) --tokens '(\4!.+)'$/gm;
const grantsIn = (message) => [...message.matchAll(GRANT)].map(([, , list, path]) => [path, list.split(',')]);
const LIFE_CYCLE = ['VM.Allocate', 'VM.Audit', 'VM.Config.CDROM', 'VM.Config.Options', 'VM.PowerMgmt'];

/** Grants a token with no rights whatever preflight prints, until the create goes through. */
async function followAdvice(pve, options, id = 'new@pve!ci') {
  const login = { 'token-id': id, 'token-secret': pve.addToken(id).secret };
  const granted = {};
  for (let round = 0; round < 4; round++) {
    const error = await create(pve, 'web-1', { ...login, ...options }).then(
      () => undefined,
      (failure) => failure,
    );
    if (!error) return granted;
    expect(writesTo(pve), error.message).toEqual([]);
    expect(grantsIn(error.message), error.message).toHaveLength(error.message.split('pveum role').length - 1);
    for (const [path, privileges] of grantsIn(error.message))
      pve.grant(path, (granted[path] = privileges), id);
  }
  return expect.unreachable(`preflight still fails with ${JSON.stringify(granted)}`);
}

concurrently('preflight', () => {
  test.each([
    [8, 'VM.Monitor'],
    [9, 'VM.GuestAgent.Audit'],
  ] as const)('asks on %i for no more than a plain create needs', async (version, agent) => {
    expect(await followAdvice(await simulate({ version }), {})).toEqual({
      '/pool/rancher': [...LIFE_CYCLE, agent].toSorted(),
      '/vms/9000': ['VM.Audit', 'VM.Clone'],
      '/sdn/zones/localnetwork/vmbr0': ['SDN.Use'],
      '/storage/local': ['Datastore.Allocate', 'Datastore.AllocateSpace', 'Datastore.AllocateTemplate'],
    });
  });

  test.each([8, 9] as const)(
    'its commands are enough on %i for every option, and none is cut short',
    async (version) => {
      const pve = await simulate({
        version,
        nodes: [{ bridges: ['vmbr0', 'vmbr1'] }],
        storages: ['local', 'fast', 'bulk', 'logs'].map((id) => ({ id })),
        template: { cloudInitDrive: 'ide2' },
      });
      pve.addPciMapping('gpu');
      const options = {
        storage: 'fast',
        'disk-size': 3,
        'extra-disk': '1,storage=bulk',
        memory: '2G',
        'cpu-type': 'host',
        bridge: 'vmbr1',
        vlan: 20,
        'pci-mapping': 'gpu',
        ha: true,
        onboot: true,
        'vm-config': ['startup=order=2', 'tablet=0', 'virtio5=logs:1'],
      };
      expect(await followAdvice(pve, options, 'docker-machine@corp-ldap!rancher-production')).toMatchObject({
        '/': ['Sys.Console', 'Sys.Modify'],
        '/mapping/pci/gpu': ['Mapping.Use'],
        '/sdn/zones/localnetwork/vmbr1/20': ['SDN.Use'],
        '/storage/logs': ['Datastore.AllocateSpace'],
      });
    },
  );

  test('has a command for the seed storage too, when the disks are elsewhere', async () => {
    const pve = await simulate({ storages: [{ id: 'thin', type: 'lvmthin' }, { id: 'local' }] });
    expect((await followAdvice(pve, {}))['/storage/local']).toContain('Datastore.AllocateTemplate');
  });

  test('reports every problem at once', async () => {
    const pve = await simulate({ storages: [{ id: 'local' }, { id: 'thin', type: 'lvmthin' }] });
    const { id, secret } = pve.tokens.admin;
    const wrong = {
      template: 'none',
      'resource-pool': 'nowhere',
      storage: 'fats',
      'iso-storage': 'thin',
      bridge: 'vmbr7',
      'pci-mapping': 'gpu',
    };
    const { code, message } = await failureOf(
      create(pve, 'web_1', { 'token-id': id, 'token-secret': secret, ...wrong }),
    );
    expect([code, writesTo(pve)]).toEqual(['bad-input', []]);
    for (const words of [
      '7 problems',
      'no template named none',
      'pveum pool add nowhere',
      'storage fats does not exist on pve1; usable there: local, thin',
      'storage thin does not take "iso" content; usable there: local',
      'bridge vmbr7 does not exist on pve1; visible there: vmbr0',
      'no mapping named gpu',
      '"web_1" is not a host name',
    ])
      expect(message).toContain(words);
  });

  test("names only what is missing, but grants all that is needed on the path, and the root's only there", async () => {
    const pve = await simulate();
    pve.revoke('/pool/rancher', ['VM.Config.Memory', 'VM.Config.CPU']);
    const { code, message } = await failureOf(create(pve, 'web-1', { memory: '2G', ha: true }));
    expect(code).toBe('proxmox');
    expect(message).toContain('rancher@pve!driver lacks VM.Config.Memory on /pool/rancher.');
    expect(message).toContain('acl modify / --propagate 0');
    expect(Object.fromEntries(grantsIn(message))['/pool/rancher']).toEqual(
      expect.arrayContaining(LIFE_CYCLE),
    );
  });

  test('finds the pool of a token that has one, and asks when there are several', async () => {
    const pve = await simulate({ template: { pool: undefined } });
    pve.grant('/vms/9000', ['VM.Audit', 'VM.Clone']);
    expect((await create(pve, 'web-1', { 'resource-pool': '' })).vm.pool).toBe('rancher');
    pve.addPool('other');
    pve.grant('/pool/other', ['VM.Allocate']);
    await expect(create(pve, 'web-2', { 'resource-pool': '' })).rejects.toThrow(
      'several pools: other, rancher',
    );
  });

  test('prefers a seed storage that holds no disks', async () => {
    const pve = await simulate({ storages: [{ id: 'local' }, { id: 'seeds', content: ['iso'] }] });
    await create(pve);
    expect(writesTo(pve)).toContain('POST /nodes/pve1/storage/seeds/upload');
  });

  test('comes after the user-data is checked, which needs no request', async () => {
    const pve = await simulate();
    await expect(create(pve, 'web-1', { 'cloud-config': '#cloud-config\nruncmd: ls' })).rejects.toThrow(
      'line 2',
    );
    expect(pve.requests).toEqual([]);
  });
});
