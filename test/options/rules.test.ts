import { describe, expect, it } from 'vitest';
import { checkOptions, optionsFromEnvironment, parseEach, parseOptions } from '../../src/options/parse.ts';
import { OPTIONS } from '../../src/options/table.ts';

const LEAST = { url: 'pve.lan', 'token-id': 'a@pve!ci', 'token-secret': 'secret', template: 9000 };
const NO_TOKEN = { 'token-id': '', 'token-secret': '' };
const POOL = { ip: '10.0.0.20-10.0.0.29/24', 'vmid-range': '1000-1009' };

const blamed = (options, purpose = 'create') =>
  checkOptions({ ...LEAST, ...options }, purpose).problems.map(({ option }) => option);

describe('rules across options', () => {
  it.each([
    {},
    { ...NO_TOKEN, username: 'a@pve', password: 'x' },
    { url: 'http://pve.lan', 'insecure-tls': true },
    { ...POOL, gateway: '10.0.0.30' },
    { ip: '10.0.0.20/32,fd00::2/64', gateway: '10.9.9.1,fe80::1' },
    { memory: '2G', 'memory-balloon': 0 },
  ])('accepts %j', (options) => expect(blamed(options)).toEqual([]));

  it.each([
    [{ url: '', template: '', ...NO_TOKEN }, ['url', 'token-id', 'token-secret', 'template']],
    [{ 'token-secret': '' }, ['token-secret']],
    [{ 'token-secret': '', password: 'x' }, ['token-secret']],
    [{ ...NO_TOKEN, username: 'a@pve' }, ['password']],
    [{ url: 'https://a.lan,http://b.lan' }, ['url']],
    [{ memory: '1G', 'memory-balloon': '2G' }, ['memory-balloon']],
    [{ node: 'pve1,Auto' }, ['node']],
    [{ 'node-ssh-fingerprint': 'a'.repeat(43) }, ['node-ssh-user']],
    [{ 'network-config': 'version: 2', nameserver: '10.0.0.1' }, ['network-config']],
    [{ gateway: '10.0.0.1' }, ['gateway']],
    [{ ip: '10.0.0.2/24', gateway: 'fd00::1' }, ['gateway']],
    [{ ip: '10.0.0.2/24', gateway: '10.0.0.1,10.0.0.3' }, ['gateway']],
    [{ ...POOL, gateway: '10.0.0.29' }, ['ip']],
    [{ ...POOL, 'vmid-range': '' }, ['ip']],
    [{ ...POOL, ip: `${POOL.ip},fd00::2/64` }, ['ip']],
    [{ memroy: '2G' }, ['memroy']],
  ])('refuses %j', (options, names) => expect(blamed(options)).toEqual(names));

  it('does not blame an option for the bad value of the one it depends on', () => {
    expect(blamed({ url: 'ftp://x', ip: 'ten', gateway: '10.0.0.1' })).toEqual(['url', 'ip']);
    expect(blamed({ ...POOL, 'vmid-range': 'all' })).toEqual(['vmid-range']);
  });

  it('needs a template only to create', () => {
    expect([blamed({ template: '' }, 'connect'), blamed({ template: '' }, 'diagnose')]).toEqual([[], []]);
  });

  it('reports every problem in one error', () => {
    expect(() => parseOptions({ ...LEAST, memory: 'lots', vlan: 5000, template: '' }, 'create')).toThrow(
      /^3 problems:\n- memory: .*\n- vlan: .*\n- template: required/,
    );
  });

  it.each([
    [{ 'extra-disk': Array(257).fill('1G') }, 'at most 256 values'],
    [{ tags: 'a,'.repeat(257) }, 'at most 256 values'],
    [{ ip: `1${' '.repeat(9000)}2` }, 'limit of 8192 characters'],
  ])('refuses input past a limit (%#)', (options, words) => {
    expect(parseEach(options).problems).toMatchObject([{ message: expect.stringContaining(words) }]);
  });
});

describe('secrets', () => {
  const sensitive = OPTIONS.filter(({ group, secret }) => group === 'Connection' || secret).filter(
    ({ name }) => name !== 'ca-cert',
  );

  it.each(sensitive.map(({ name }) => name))('are not repeated from a bad %s', (name) => {
    for (const text of ['hunter2 x/:', 'a@pve!ci=hunter2 :', 'https://a:hunter2@pve.lan', 'hunter2\0'])
      expect(JSON.stringify(parseEach({ [name]: text }).problems)).not.toContain('hunter2');
  });

  it.each([
    { 'vm-config': 'cipassword hunter2' },
    { 'ssh-authorized-key': '-----BEGIN RSA PRIVATE KEY-----\nhunter2' },
    { 'ca-cert': 'password: hunter2' },
  ])('are not repeated from %j', (options) => {
    expect(parseEach(options).problems).toMatchObject([{ message: expect.not.stringContaining('hunter2') }]);
  });
});

describe('the environment', () => {
  it('gives each option by its PVE_ name, and leaves out empty ones', () => {
    const environment = { PVE_TOKEN_ID: 'a@pve!ci', PVE_MEMORY: ' ', PVE_OTHER: 'x' };
    expect(optionsFromEnvironment(environment)).toEqual({ 'token-id': 'a@pve!ci' });
  });

  it("splits repeatable options at semicolons and line ends, but not inside Proxmox's values", () => {
    const { settings, problems } = parseEach(
      optionsFromEnvironment({
        PVE_EXTRA_DISK: '1G,storage=a; 2G\r\n3G',
        PVE_VM_CONFIG: 'boot=order=scsi0;net0; numa=1',
        PVE_SSH_AUTHORIZED_KEY: '# jo; on leave\nssh-ed25519 AAAAjo\nssh-ed25519 AAAAal\n',
      }),
    );
    expect(problems).toEqual([]);
    expect(settings.extraDisk).toHaveLength(3);
    expect(Object.fromEntries(settings.vmConfig)).toEqual({ boot: 'order=scsi0;net0', numa: '1' });
    expect(settings.sshAuthorizedKey.flat()).toHaveLength(2);
  });
});
