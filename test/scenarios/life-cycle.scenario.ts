import { expect, onTestFinished, test } from 'vitest';
import { AGENT_READY_BYTES } from '../../src/cloud-init/first-boot.ts';
import { openMachine, readRecord } from '../../src/index.ts';
import { Permissions } from '../../src/proxmox/access.ts';
import { runTask } from '../../src/proxmox/tasks.ts';
import { destroyVm, type VmRef } from '../../src/proxmox/vms.ts';
import { create } from './support/machines.ts';
import { bytesSentBy, expectNoTrace, onProxmox, seedsOf } from './support/proxmox.ts';
import { siteOptions } from './support/site.ts';

const BOOT_ID = 'cat /proc/sys/kernel/random/boot_id';

test('a machine keeps its name, address and host key through stop, start and restart without its seed', async () => {
  const { name, directory, address, ssh, booted } = await create('life');
  // As a later process would have it.
  const machine = openMachine(readRecord(directory), siteOptions);
  expect(await machine.state()).toBe('running');
  expect(await machine.address()).toBe(address);
  expect(await ssh('hostname; sudo -n whoami 2>&1')).toBe(`${name}\nroot`);
  expect(await seedsOf(machine.record.id)).toEqual([]);
  // The guest has told us that its agent, or the stand-in, can answer.
  expect(await bytesSentBy(machine)).toBeGreaterThan(AGENT_READY_BYTES);
  const boots = new Set([await ssh(BOOT_ID)]);

  async function expectSameMachine() {
    expect(await machine.address({ wait: true })).toBe(address);
    expect(await ssh('hostname')).toBe(name);
    await booted();
    boots.add(await ssh(BOOT_ID));
  }

  await machine.stop();
  expect(await machine.state()).toBe('stopped');
  await expect(machine.address()).rejects.toThrow('Host is not running');
  await machine.start();
  await expectSameMachine();
  await machine.restart();
  await expectSameMachine();
  expect(boots.size).toBe(3);

  await machine.kill();
  expect(await machine.state()).toBe('stopped');
  await machine.remove();
  await expectNoTrace(machine.record);
});

test('a template made from a machine, with no cloud-init clean, reads a new seed', async ({ skip }) => {
  const parent = await create('parent', { 'cloud-config': '#!/bin/sh\necho parent >>/var/lib/ancestry' });
  skip(
    !(await onProxmox((api) => new Permissions(api).has(`/vms/${parent.machine.record.vmid}`, 'VM.Clone'))),
    'the token lacks VM.Clone on the VMs that it creates',
  );
  skip(
    (await parent.ssh('ls /var/lib/cloud/instance/')).includes('manual-clean'),
    "this image's initramfs has no CD driver, so its templates do need cloud-init clean",
  );
  await parent.machine.stop();
  const template = parent.machine.record as VmRef;
  await onProxmox((api) =>
    runTask(api, { method: 'POST', path: `/nodes/${template.node}/qemu/${template.vmid}/template` }),
  );
  onTestFinished(() => onProxmox((api) => destroyVm(api, template)));

  const child = await create('child', {
    template: template.vmid,
    'cloud-config': '#!/bin/sh\necho child >>/var/lib/ancestry',
  });

  expect(await child.ssh('hostname; cat /var/lib/ancestry')).toBe(`${child.name}\nparent\nchild`);
  expect(child.address).not.toBe(parent.address);
});
