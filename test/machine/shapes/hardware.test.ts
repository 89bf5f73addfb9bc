import { expect, test } from 'vitest';
import { concurrently, create, failureOf, simulate, writesTo } from '../../support/harness.ts';

const stepsOf = (pve) => writesTo(pve).map((line) => line.replace(/ .*\//, ' '));

concurrently('hardware', () => {
  test.each([8, 9] as const)(
    'every option is applied on %i in one write and one resize, before the first boot',
    async (version) => {
      const pve = await simulate({
        version,
        nodes: [{ bridges: ['vmbr0', 'vmbr1'] }],
        storages: [{ id: 'local' }, { id: 'fast', type: 'lvmthin' }],
        template: {
          cloudInitDrive: 'ide2',
          config: { cpu: 'kvm64,flags=+aes', net0: 'virtio=BC:24:11:00:00:01,bridge=vmbr0,queues=4' },
        },
      });
      pve.addPciMapping('gpu');
      pve.grant('/mapping/pci/gpu', ['Mapping.Use']);
      let cloned;
      pve.inject({ match: '/upload', before: () => (cloned = { ...pve.vm(100).config }) });
      const { vm } = await create(pve, 'web-1', {
        storage: 'fast',
        'disk-size': '40G',
        'extra-disk': ['10G', '512M,storage=local,serial=etcd'],
        'processor-sockets': 2,
        'processor-cores': 4,
        'cpu-type': 'host',
        memory: '4G',
        'pci-mapping': 'gpu',
        bridge: 'vmbr1',
        vlan: 20,
        mtu: 1400,
        firewall: true,
        'extra-network': 'vmbr0,vlan=30',
        tags: 'k8s',
        onboot: true,
        'vm-config': ['numa=1', 'smbios1=serial=abc', 'boot=order=scsi0;net0'],
      });
      const parts = (key) => vm.config[key].split(',');
      expect(vm.config).toMatchObject({
        sockets: '2',
        cores: '4',
        memory: '4096',
        balloon: '4096',
        onboot: '1',
        numa: '1',
        hostpci0: 'mapping=gpu',
        tags: 'docker-machine;k8s',
      });
      expect(vm.config.cpu).toMatch(/host,flags=\+aes/);
      expect(vm.config.scsi0).toMatch(/^fast:vm-100-.*size=40G/);
      expect(vm.config.virtio0).toMatch(/^fast:.*serial=data1,size=10G/);
      expect(vm.config.virtio1).toMatch(/^local:.*serial=etcd,size=512M/);
      expect(vm.config.ide2).toBeUndefined();
      expect(parts('smbios1').toSorted()).toEqual(['serial=abc', cloned.smbios1]);
      expect(new Set(parts('net0'))).toEqual(
        new Set([cloned.net0.split(',')[0], 'bridge=vmbr1', 'firewall=1', 'mtu=1400', 'queues=4', 'tag=20']),
      );
      expect(vm.config.net1).toMatch(/bridge=vmbr0,tag=30/);
      expect(pve.guests.get('web-1').addresses).toHaveLength(2);
      expect(stepsOf(pve).slice(0, 5)).toEqual([
        'POST clone',
        'POST upload',
        'PUT config',
        'PUT resize',
        'POST start',
      ]);
      expect(pve.requestsTo(/PUT .*config/)).toHaveLength(2);
    },
  );

  test("with no option the clone is linked, and keeps the template's sizes", async () => {
    const pve = await simulate({ template: { config: { cores: 3, memory: 3000, balloon: 1000 } } });
    expect((await create(pve, 'web-1', { 'disk-size': '2G' })).vm.config).toMatchObject({
      cores: '3',
      memory: '3000',
      balloon: '1000',
      scsi0: expect.stringContaining('base-9000'),
    });
    expect(pve.requestsTo('/resize')).toEqual([]);
  });

  test.each([
    ['virtio0', { scsihw: null }],
    ['virtio0', { scsihw: null, machine: 'q35' }],
    ['virtio0', { scsihw: null, bios: 'ovmf' }],
    ['sata0', { scsihw: 'lsi', machine: 'pc-q35-8.1', ide2: 'none,media=cdrom' }],
    ['ide0', { scsihw: null }],
    ['scsi3', { scsihw: 'pvscsi' }],
  ])('a boot disk on %s with %j is grown, and the guest sees its seed', async (slot, config) => {
    const pve = await simulate({ template: { disk: { slot }, config } });
    expect((await create(pve, 'web-1', { 'disk-size': 3 })).vm.config[slot]).toContain('size=3G');
  });

  test("a resize is not repeated on a stranger's VM that took over the VMID", async () => {
    const pve = await simulate();
    const replace = async () => [await pve.deleteVm(100), pve.addVm({ vmid: 100, pool: pve.pool })];
    pve.inject({ match: '/resize', before: replace, reset: true });
    expect((await failureOf(create(pve, 'web-1', { 'disk-size': '3G' }))).message).toContain(
      'another VM now',
    );
    expect(pve.requestsTo('/resize')).toHaveLength(1);
  });

  test('a resize that times out is repeated with the absolute size', async () => {
    const pve = await simulate();
    pve.inject({ match: '/resize', failTask: "command '/usr/bin/qemu-img resize' failed: got timeout" });
    expect((await create(pve, 'web-1', { 'disk-size': '3G' })).vm.config.scsi0).toContain('size=3G');
    expect(pve.requestsTo('/resize').map(({ params }) => params.size)).toEqual(['3072M', '3072M']);
  });

  test("a NIC that the template lacks is added, and its address is the machine's", async () => {
    const pve = await simulate();
    const { machine } = await create(pve, 'web-1', { 'network-interface': 'net1', bridge: 'vmbr0' });
    expect(machine.record.address).toBe(pve.guests.get('web-1').addresses[1]);
  });

  test('HA takes over only when the seed is gone', async () => {
    const pve = await simulate();
    pve.grant('/', ['Sys.Console']);
    expect((await create(pve, 'web-1', { ha: true })).vm.ha).toMatchObject({ state: 'started' });
    expect(writesTo(pve).at(-1)).toBe('POST /cluster/ha/resources');
  });

  test("what would harm the template's disks, the seed or another option is refused before cloning", async () => {
    const pve = await simulate({ template: { config: { scsi4: 'local:9000/base-9000-disk-0.qcow2' } } });
    const { message } = await failureOf(
      create(pve, 'web-1', {
        'disk-size': '1G',
        'iso-device': 'scsi4',
        'network-interface': 'net3',
        memory: '1G',
        'vm-config': ['scsi0=local:8', 'ide2=local:cloudinit', 'scsi4=none,media=cdrom', 'memory=2048'],
      }),
    );
    for (const words of [
      "1024 MiB is below the template's 2048 MiB",
      'the template has no net3',
      'scsi0 holds a disk of the template',
      "ide2 would take the place of the machine's seed",
      "scsi4 would take the place of the machine's seed",
      'memory is also set by an option',
    ])
      expect(message).toContain(words);
    await expect(create(pve, 'web-1', { 'iso-device': 'scsi0' })).rejects.toThrow(
      'iso-device: scsi0 holds a disk',
    );
    await expect(create(pve, 'web-1', { 'extra-disk': Array(17).fill(1) })).rejects.toThrow(
      'no virtio slot left',
    );
    expect(writesTo(pve)).toEqual([]);
  });
});
