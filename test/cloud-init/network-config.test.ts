import { describe, expect, it } from 'vitest';
import { networkConfig } from '../../src/cloud-init/network-config.ts';
import { readOwnNetworkConfig } from '../../src/cloud-init/own-network-config.ts';
import { parseYaml } from '../simulator/guests/user-data.ts';

// Unquoted, YAML 1.1 would read the second as a number in base 60.
const MACS = ['bc:24:11:00:00:01', '12:24:11:10:10:12'];
const nics = MACS.map((mac, index) => ({ slot: `net${index}`, mac }));
const ethernets = (input) =>
  parseYaml(networkConfig({ nics, primary: 'net0', addresses: [], ...input })).ethernets;

describe('our network-config', () => {
  it('finds each NIC by its MAC, and asks for leases by it', () => {
    expect(Object.values(ethernets({}))).toMatchObject(
      MACS.map((macaddress) => ({ match: { macaddress }, dhcp4: true, 'dhcp-identifier': 'mac' })),
    );
  });

  it('lets a further NIC neither take the default route nor hold up the boot', () => {
    const { net0, net1 } = ethernets({});
    expect(net0['dhcp4-overrides']).toBeUndefined();
    expect(net1).toMatchObject({
      'dhcp4-overrides': { 'use-routes': false },
      'accept-ra': false,
      optional: true,
    });
  });

  it("leaves the first NIC its route when another is the machine's, unless that has a gateway", () => {
    expect(ethernets({ primary: 'net1' }).net0['dhcp4-overrides']).toBeUndefined();
    const routed = ethernets({ primary: 'net1', addresses: ['10.0.0.2/24'], gateways: ['10.0.0.1'] });
    expect(routed.net0['dhcp4-overrides']['use-routes']).toBe(false);
  });

  it('sets static addresses of both families, with gateways and DNS, and no DHCP', () => {
    const addresses = ['10.0.0.2/24', 'fd00::2/64'];
    const input = { gateways: ['10.0.0.1', 'fe80::1'], nameservers: ['10.0.0.53'], searchDomains: ['no'] };
    expect(ethernets({ addresses, ...input }).net0).toEqual({
      match: { macaddress: MACS[0] },
      addresses,
      routes: [
        { to: '0.0.0.0/0', via: '10.0.0.1' },
        { to: '::/0', via: 'fe80::1' },
      ],
      nameservers: { addresses: ['10.0.0.53'], search: ['no'] },
    });
  });

  it("reaches a /32's gateway on the link", () => {
    expect(ethernets({ addresses: ['10.0.0.2/32'], gateways: ['10.9.9.1'] }).net0.routes[0]['on-link']).toBe(
      true,
    );
  });

  it("prefers the given name servers to the lease's", () => {
    expect(ethernets({ nameservers: ['10.0.0.53'] }).net0['dhcp4-overrides']).toEqual({ 'use-dns': false });
  });
});

describe("the user's network-config", () => {
  it.each([
    [
      'version: 2\nethernets: {a: {addresses: [10.0.0.2/24, "FD00::2/64"], nameservers: {addresses: [10.0.0.53]}}}',
      ['10.0.0.2', 'fd00::2'],
      false,
    ],
    [
      'network:\n  version: 2\n  bonds: {b: {addresses: [{10.0.0.2/24: {label: x}}], dhcp4: no}}',
      ['10.0.0.2'],
      false,
    ],
    ['version: 2\nethernets: {a: {dhcp4: yes}, b: {addresses: [10.0.0.2/24]}}', ['10.0.0.2'], true],
    ['version: 2\nethernets: {a: {accept-ra: true}}', [], true],
    [
      'version: 1\nconfig: [{type: nameserver, address: [10.0.0.53]}, {subnets: [{type: static, address: 10.0.0.2}]}]',
      ['10.0.0.2'],
      false,
    ],
    ['version: 1\nconfig: [{subnets: [{type: ipv6_slaac}, {address: 10.0.0.2/24}]}]', ['10.0.0.2'], true],
  ])('gives up its static addresses: %j', (text, staticAddresses, isDynamic) => {
    expect(readOwnNetworkConfig(text)).toEqual({ text, staticAddresses, isDynamic });
  });

  it.each([
    ['ethernets: {}', 'network-config, line 1: expected "version: 2"'],
    ['network:\n  ethernets: {}\n  version: 3', 'network-config, line 3: expected "version: 2"'],
    ['version: 2\nethernets: {a', 'network-config, line 2: not valid YAML'],
  ])('is refused with its line: %j', (text, words) =>
    expect(() => readOwnNetworkConfig(text)).toThrow(words),
  );
});
