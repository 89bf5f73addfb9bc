import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { leasedAddresses } from '../../src/address/leases.ts';
import { usableAddress } from '../../src/support/ip.ts';
import { run } from '../support/harness.ts';

const MAC = 'bc:24:11:0a:0b:0c';
const OTHER_MAC = 'bc:24:11:ff:ff:ff';
const NOW = Date.UTC(2027, 0, 2, 13, 30) / 1000;
const found = (...files) => leasedAddresses(files, MAC, NOW);

// The leases that dnsmasq 2.90, ISC dhcpd 4.4.3 and Kea 2.2.0 wrote for one client.
const DNSMASQ = `1798899744 ${MAC} 10.5.0.27 web-1 01:${MAC}
duid 00:01:00:01:32:cb:b6:90:${MAC}
1798899746 285870860 fd05::2a * 00:03:00:01:${MAC}
`;
const DHCPD = String.raw`authoring-byte-order little-endian;

server-duid "\000\001\000\0012\313\266\224f\245p$\026\232";

lease 10.5.0.20 {
  starts 6 2027/01/02 13:22:28;
  ends 0 2027/01/03 01:22:28;
  cltt 6 2027/01/02 13:22:28;
  binding state active;
  next binding state free;
  rewind binding state free;
  hardware ethernet ${MAC};
  uid "\001\274$\021\012\013\014";
  set vendor-class-identifier = "udhcp 1.35.0";
  client-hostname "web-1";
}
`;
const KEA4 = `address,hwaddr,client_id,valid_lifetime,expire,subnet_id,fqdn_fwd,fqdn_rev,hostname,state,user_context
10.5.0.20,${MAC},01:${MAC},7200,1798903383,1,0,0,web-1,0,
`;
const KEA6 = `address,duid,valid_lifetime,expire,subnet_id,pref_lifetime,lease_type,iaid,prefix_len,fqdn_fwd,fqdn_rev,hostname,hwaddr,state,user_context,hwtype,hwaddr_source
fd05::20,00:03:00:01:${MAC},7200,1798903386,1,3600,0,285870860,128,0,0,,${MAC},0,,1,2
`;

const dhcpdLease = (address, ends, mac, state = 'active') =>
  `lease ${address} {\n  ends ${ends};\n  binding state ${state};\n  hardware ethernet ${mac};\n}\n`;
const FORMATS = {
  dnsmasq: ['', (address, ends, mac) => `${ends} ${mac} ${address} lease *\n`],
  dhcpd: ['', (address, ends, mac) => dhcpdLease(address, `epoch ${ends}; # a date`, mac)],
  Kea: [KEA4.replace(/\n.*/, ''), (address, ends, mac) => `${address},${mac},,60,${ends},1,0,0,a&#x2cb,0,\n`],
};

describe.each(Object.entries(FORMATS))('a lease file of %s', (_, [header, format]) => {
  const lease = (host, left, mac = MAC) => format(`10.5.0.${host}`, NOW + left, mac);

  it("gives the MAC's valid leases, the newest first", () => {
    const leases = [lease(1, 50), lease(2, 90, MAC.toUpperCase()), lease(3, -1), lease(4, 99, OTHER_MAC)];
    expect(found(header + leases.join('') + lease(5, 70))).toEqual(['10.5.0.2', '10.5.0.5', '10.5.0.1']);
  });

  it('forgets an address that went to another MAC later', () => {
    expect(found(header + lease(1, 90) + lease(1, 50, OTHER_MAC))).toEqual([]);
  });

  it('is read with Windows line ends, and while its last entry is half written', () => {
    const text = header + lease(1, 50) + lease(2, 90).slice(0, 20);
    expect(found(text.replaceAll('\n', '\r\n'))).toEqual(['10.5.0.1']);
  });
});

it('reads what the real servers wrote', () => {
  expect([DNSMASQ, DHCPD, KEA4, KEA6].map((file) => found(file))).toEqual([
    ['fd05::2a', '10.5.0.27'],
    ['10.5.0.20'],
    ['10.5.0.20'],
    ['fd05::20'],
  ]);
});

it('ranks leases across files, with endless ones first', () => {
  const endless = [`0 ${MAC} 10.5.0.8 * *`, dhcpdLease('10.5.0.9', 'never', MAC)];
  expect(found(KEA4, DHCPD, ...endless)).toEqual(['10.5.0.8', '10.5.0.9', '10.5.0.20']);
});

it("reads dhcpd's times as UTC", () => {
  const ends = Date.UTC(2027, 0, 3, 1, 22, 28) / 1000;
  expect([ends - 1, ends].map((now) => leasedAddresses([DHCPD], MAC, now).length)).toEqual([1, 0]);
});

it('forgets a lease that was released or declined', () => {
  expect(found(DHCPD + dhcpdLease('10.5.0.20', 'never', MAC, 'free'))).toEqual([]);
  expect(found(`${KEA4}10.5.0.20,${MAC},,0,1798903383,1,0,0,,0,\n`)).toEqual([]);
  expect(found(`${KEA4}10.5.0.20,${MAC},,7200,1798903383,1,0,0,,1,\n`)).toEqual([]);
});

describe('fuzzing', () => {
  it('gives only usable addresses, whatever is cut from or spliced into a file', () => {
    const words = [DNSMASQ, DHCPD, KEA4, KEA6].flatMap((file) => file.split(/(?<=[\s,;])/));
    const splice = fc.tuple(
      fc.nat(600),
      fc.nat(20),
      fc.oneof(fc.constantFrom(...words), fc.string({ unit: 'binary' })),
    );
    const property = fc.property(
      fc.constantFrom(DNSMASQ, DHCPD, KEA4, KEA6),
      fc.array(splice),
      (file, edits) => {
        const text = edits.reduce(
          (old, [at, cut, added]) => old.slice(0, at) + added + old.slice(at + cut),
          file,
        );
        for (const address of found(text)) expect(usableAddress(address)).toBe(address);
      },
    );
    fc.assert(property, { seed: 3, numRuns: 2000 });
  });

  it('gets through megabytes of nonsense in a small heap', async () => {
    const script = `
      import { leasedAddresses } from '${new URL('../../src/address/leases.ts', import.meta.url)}';
      const units = ['\\n', ' ', 'a\\n', 'a ', ',', 'lease 1 {\\n}\\n', 'address,\\n,\\n', '\\n \\t'];
      const counts = units.map((unit) => leasedAddresses([unit.repeat(2 ** 21 / unit.length)], '${MAC}', 0).length);
      console.log(counts.join(''));`;
    const flags = ['--max-old-space-size=48', '--import=tsx', '--input-type=module', '--eval'];
    expect(await run(process.execPath, [...flags, script])).toMatchObject({ code: 0, stdout: '00000000\n' });
  });
});
