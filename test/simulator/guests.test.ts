// The driver's tests prove little unless a guest notices a bad seed.
import { NodeSSH } from 'node-ssh';
import { expect, onTestFinished, test } from 'vitest';
import { buildIso } from '../../src/cloud-init/iso9660.ts';
import { generateKeyPair } from '../../src/guest/keys.ts';
import { readUserData, startSimulator } from './index.ts';
import type { Simulator, VmSpec } from './index.ts';

const login = generateKeyPair();
const host = generateKeyPair();

async function setUp() {
  const pve = await startSimulator();
  onTestFinished(() => pve.close());
  return pve;
}

async function boot(
  pve: Simulator,
  {
    slot = 'scsi1',
    network = { dhcp4: true } as object,
    ...spec
  }: VmSpec & { slot?: string; network?: object } = {},
) {
  const { vmid } = pve.addVm(spec);
  const cloudConfig = {
    users: [{ name: 'service', ssh_authorized_keys: [login.publicKey] }],
    ssh_keys: { ed25519_private: host.privateKey },
  };
  const bytes = buildIso('CIDATA', {
    'meta-data': Buffer.from('{"instance-id": "one", "local-hostname": "web"}'),
    'user-data': Buffer.from(`#cloud-config\n${JSON.stringify(cloudConfig)}`),
    'network-config': Buffer.from(JSON.stringify({ version: 2, ethernets: { ens18: network } })),
  });
  pve.editVm(vmid, { [slot]: `${pve.addVolume(`local:iso/seed-${vmid}.iso`, { bytes }).volid},media=cdrom` });
  pve.vm(vmid).clonedFrom = pve.templateId;
  return powerOn(pve, vmid);
}

async function powerOn(pve: Simulator, vmid: number) {
  await pve.startVm(vmid);
  const guest = pve.guests.get(vmid);
  await guest.until(() => guest.reached('cloud-init'));
  return guest;
}

async function hostnameAt(pve: Simulator, address: string, privateKey = login.privateKey) {
  const hostVerifier = (key: Buffer) => host.publicKey.includes(key.toString('base64'));
  const ssh = await new NodeSSH().connect({
    host: address,
    port: pve.sshPort,
    username: 'service',
    privateKey,
    hostVerifier,
  });
  // The guest may be powered off while the goodbye is still on its way.
  ssh.connection.on('error', () => {});
  return ssh.exec('hostname', []).finally(() => ssh.dispose());
}

test("a guest keeps the seed's keys and its address across a restart without the seed", async () => {
  const pve = await setUp();
  const { address, vm } = await boot(pve);
  await pve.stopVm(vm.vmid);
  pve.editVm(vm.vmid, { scsi1: 'none,media=cdrom' });
  await powerOn(pve, vm.vmid);
  expect(await hostnameAt(pve, address)).toBe('web');
  await expect(hostnameAt(pve, address, generateKeyPair().privateKey)).rejects.toThrow('authentication');
});

test.each([
  ['on SATA', { slot: 'sata0' }],
  ["on q35's IDE", { slot: 'ide2', config: { machine: 'q35' } }],
  ['on the LSI controller', { disk: { slot: 'virtio0' }, config: { scsihw: null } }],
  ["beside Proxmox's cloud-init drive", { cloudInitDrive: 'ide2' }],
])('a seed %s goes unread', async (_, spec) => {
  const pve = await setUp();
  await expect(hostnameAt(pve, (await boot(pve, spec)).address)).rejects.toThrow('Host denied');
});

test("a template's clones share a lease unless they ask by MAC", async () => {
  const pve = await setUp();
  const byMac = { network: { dhcp4: true, 'dhcp-identifier': 'mac' } };
  expect((await boot(pve)).address).toBe((await boot(pve)).address);
  expect((await boot(pve, byMac)).address).not.toBe((await boot(pve, byMac)).address);
});

test('a static address is served', async () => {
  const pve = await setUp();
  const address = `${pve.guests.staticSubnet}.20`;
  await boot(pve, { network: { addresses: [`${address}/24`] } });
  expect(await hostnameAt(pve, address)).toBe('web');
});

test.each([
  ['', { a: { y: 2 }, list: [2] }],
  ['Merge-Type: dict(no_replace)+list()+str()\n', { a: { x: 1, y: 2 }, list: [1] }],
  ['Merge-Type: dict(no_replace,recurse_list)+list(append)\n', { a: { x: 1, y: 2 }, list: [1, 2] }],
])('a second part with the header %j merges to %j', (header, merged) => {
  const parts = [
    '\n#cloud-config\n{a: {x: 1}, list: [1]}',
    `${header}\n#cloud-config\n{a: {y: 2}, list: [2]}`,
  ];
  const body = parts.map((part) => `--b\n${part}\n`).join('');
  const userData = `MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="b"\n\n${body}--b--\n`;
  expect(readUserData(userData, 'web').config).toEqual(merged);
});

test('a patch with one impossible operation changes nothing', () => {
  const operations = ['/bootcmd', '/users/0'].map((path) => ({ op: 'add', path, value: [] }));
  const { config, warnings } = readUserData(`#cloud-config-jsonp\n${JSON.stringify(operations)}`, 'web');
  expect(config).toEqual({});
  expect(warnings).toEqual([expect.stringContaining('/users/0')]);
});
