import { describe, expect, it } from 'vitest';
import { parseEach } from '../../src/options/parse.ts';
import { OPTIONS } from '../../src/options/table.ts';

const PIN = Array.from({ length: 32 }, () => 'AB').join(':');
const SSH_DIGEST = 'a'.repeat(43);
const pool = (first, size, prefix) => ({ first, size, prefix });

// prettier-ignore
const UNDERSTOOD = [
  ['url', 'pve.lan', ['https://pve.lan:8006']],
  ['url', ' PVE.lan:443 ', ['https://pve.lan']],
  ['url', 'HTTPS://pve.lan:8006/api2/json/', ['https://pve.lan:8006']],
  ['url', 'https://pve.lan:8006/#v1:0:=qemu%2F100:4:::::', ['https://pve.lan:8006']],
  ['url', 'pve.lan/#v1:0', ['https://pve.lan:8006']],
  ['url', 'https://proxy.lan/pve/', ['https://proxy.lan/pve']],
  ['url', 'fd00::1, [fd00::2]:9000', ['https://[fd00::1]:8006', 'https://[fd00::2]:9000']],
  ['url', 'a.lan, https://a.lan:8006', ['https://a.lan:8006']],
  ['token-id', 'jo@corp.lan@ad!ci-1\r\n', 'jo@corp.lan@ad!ci-1'],
  ['token-secret', ' 1234-abcd\n', '1234-abcd'],
  ['username', 'root@pam', 'root@pam'],
  ['password', ' two words ', ' two words '],
  ['tls-fingerprint', `sha256 Fingerprint=${PIN}`, [PIN]],
  ['tls-fingerprint', `${'ab'.repeat(32)},\r\nSHA256:${PIN.replaceAll(':', ' ')}`, [PIN, PIN]],
  ['insecure-tls', 'Yes', true],
  ['full-clone', 'OFF', false],
  ['onboot', true, true],
  ['template', 9000, { vmid: 9000 }],
  ['template', 'debian-12.5', { name: 'debian-12.5' }],
  ['template', 'Tag: K8s', { tag: 'k8s' }],
  ['resource-pool', 'team/rancher', 'team/rancher'],
  ['node', 'pve1; pve2  pve1,', ['pve1', 'pve2']],
  ['node', ['pve1', 'pve2'], ['pve1', 'pve2']],
  ['vmid-range', '1000 – 1999', { first: 1000, last: 1999 }],
  ['iso-device', 'SCSI30', 'scsi30'],
  ['processor-cores', '08', 8],
  ['memory', 4096, 4096],
  ['memory', '1.5 GiB', 1536],
  ['memory', '4gb', 4096],
  ['memory', '512Mi', 512],
  ['memory-balloon', '0', 0],
  ['disk-size', '40', 40_960],
  ['disk-size', '1T', 2 ** 20],
  ['extra-disk', ['100G', ' Size = 5 , STORAGE=fast,serial=etcd,'], [{ size: 102_400 }, { size: 5120, storage: 'fast', serial: 'etcd' }]],
  ['pci-mapping', 'gpu, pcie=yes,mdev=nvidia-63', [{ mapping: 'gpu', pcie: true, mdev: 'nvidia-63' }]],
  ['vm-config', 'Boot = order=scsi0;net0', [['boot', 'order=scsi0;net0']]],
  ['tags', 'k8s, c++;v1.2', ['k8s', 'c++', 'v1.2']],
  ['network-interface', 'Net1', 'net1'],
  ['extra-network', 'vmbr1,vlan=20,mtu=9000,firewall=1', [{ bridge: 'vmbr1', vlan: 20, mtu: 9000, firewall: true }]],
  ['ip', 'DHCP', undefined],
  ['ip', ' , ', undefined],
  ['ip', '10.0.0.20 - 10.0.0.60 / 24', [pool('10.0.0.20', 41, 24)]],
  ['ip', '10.0.0.250–10.0.1.5/23', [pool('10.0.0.250', 12, 23)]],
  ['ip', '10.0.0.0/31', [pool('10.0.0.0', 1, 31)]],
  ['ip', '10.0.0.20/32, FD00:0::20/64', [pool('10.0.0.20', 1, 32), pool('fd00::20', 1, 64)]],
  ['gateway', '169.254.0.1,FE80::1', ['169.254.0.1', 'fe80::1']],
  ['nameserver', '10.0.0.1 fd00::1', ['10.0.0.1', 'fd00::1']],
  ['search-domain', 'a.lan, b.lan', ['a.lan', 'b.lan']],
  ['ip-sources', 'ARP, Agent, agent', ['arp', 'agent']],
  ['node-ssh-user', 'root', { user: 'root', port: 22 }],
  ['node-ssh-user', 'ro@[fd00::1]:2222', { user: 'ro', host: 'fd00::1', port: 2222 }],
  ['node-ssh-fingerprint', `sha256:${SSH_DIGEST}=`, [`SHA256:${SSH_DIGEST}`]],
  ['timeout', 90, 90_000],
  ['timeout', '1H 30 min', 5_400_000],
  ['timeout', '2m30s', 150_000],
] as const;

// prettier-ignore
const REFUSED = {
  url: ['ftp://pve.lan', 'https://root:pw@pve.lan', 'pve.lan:port'],
  'token-id': ['root@pam', 'root!ci', 'a b@pve!ci'],
  'token-secret': ['two words', 'a\nX-Header:1'],
  username: ['root', 'root@pam!ci'],
  'tls-fingerprint': ['AB:CD', ','],
  'insecure-tls': ['maybe'],
  template: ['tag:', '../9000', 'two words'],
  'resource-pool': ['../vms', 'a/b/c/d'],
  'vmid-range': ['1000', '99-200', '200-100', '100-1000000000'],
  'iso-device': ['virtio1', 'ide4', 'scsi31'],
  'processor-sockets': ['-1', '1.5', '65', '0x2'],
  memory: ['4', '4K', '1e3', '4,096', '-1G'],
  'disk-size': ['+10G', 'big'],
  'extra-disk': ['storage=fast', '1G,2G', 'size=1G,size=2G', '1G,cache=none', `1G,serial=${'x'.repeat(21)}`],
  'pci-mapping': ['0000:01:00.0', 'pcie=1'],
  'vm-config': ['numa', 'Description=x', 'name=x', 'tags=x', 'delete=net0', 'digest=1', 'template=1', 'smbios1=UUID=1', 'numa=1\ndelete=net0'],
  tags: ['a/b', '-a'],
  'network-interface': ['eth0', 'net32'],
  vlan: ['4095'],
  mtu: ['65521'],
  'extra-network': ['vlan=20', 'vmbr1,tag=20'],
  ip: ['10.0.0.20', '10.0.0.0/24', '10.0.0.255/24', '10.0.0.20/33', '10.0.0.20/0', '010.0.0.20/24', '10.0.0.9-10.0.0.2/24', '10.0.0.9-10.0.1.9/24', '10.0.0.9-fd00::9/24', '10.0.0.2/24,10.0.0.3/24', 'fe80::2/64'],
  gateway: ['router.lan', '0.0.0.0', 'fe80::1%eth0'],
  nameserver: ['224.0.0.1'],
  'ssh-user': ['1st', 'a b', 'a:b'],
  'ssh-port': ['65536'],
  'ip-sources': ['scan'],
  'node-ssh-user': ['@pve', 'root@pve:port', 'root@pve/x'],
  'node-ssh-fingerprint': ['MD5:aa:bb'],
  timeout: ['soon', '25h', '-5', '30s5m'],
};

function parse(name, value) {
  const { settings, problems } = parseEach({ [name]: value });
  return { value: settings[OPTIONS.find((option) => option.name === name).field], problems };
}

describe('values as people type them', () => {
  it.each(UNDERSTOOD)('understands %s: %j', (name, typed, value) => {
    expect(parse(name, typed)).toEqual({ value, problems: [] });
  });

  it.each(Object.entries(REFUSED))('refuses a bad %s, and names the option', (name, values) => {
    for (const typed of values) expect(parse(name, typed).problems, typed).toMatchObject([{ option: name }]);
  });

  it('takes an empty value as unset, for every option', () => {
    for (const empty of ['', ' \r\n', null, [], ['']]) {
      expect(parseEach(Object.fromEntries(OPTIONS.map(({ name }) => [name, empty])))).toEqual(parseEach({}));
    }
  });

  it.each(['template', 'processor-cores', 'memory', 'disk-size', 'vlan', 'mtu', 'ssh-port', 'timeout'])(
    'takes 0 as unset for %s',
    (name) => expect(parse(name, 0)).toEqual(parse(name, undefined)),
  );

  it('says what it expected and what it got', () => {
    expect(parse('memory', '4').problems[0].message).toBe(
      'expected at least 16 MiB; for gibibytes write 4G (got "4")',
    );
  });
});
