import fc from 'fast-check';
import { expect, it } from 'vitest';
import { staticAddresses } from '../../src/machine/create/vmid.ts';
import { HardwarePlan } from '../../src/machine/hardware.ts';
import { parseEach } from '../../src/options/parse.ts';
import { OPTIONS } from '../../src/options/table.ts';
import { parseProperties } from '../../src/proxmox/property-string.ts';
import { addressAfter, inSubnet } from '../../src/support/ip.ts';

const check = (property, numRuns = 300) => fc.assert(property, { seed: 5, numRuns });
const awkward = fc.string({
  unit: fc.constantFrom(...'ab1,=;:/ .-%?#&"\n', '..', 'é', 'tag=5', '__proto__'),
  maxLength: 6,
});

it('answers any text with a value or a problem, never with an error of its own making', () => {
  const option = fc.constantFrom(...OPTIONS.filter(({ file }) => !file));
  const property = fc.property(option, fc.oneof(awkward, fc.string({ unit: 'binary' })), ({ name }, text) => {
    for (const { message } of parseEach({ [name]: text }).problems)
      expect(message).toMatch(/^expected |cannot be set/);
  });
  check(property, 1500);
});

it('lets no name add a property to a Proxmox setting', () => {
  const template = { net0: 'virtio=BC:24:11:00:00:01,bridge=vmbr0', scsi0: 'local:disk,size=2G' };
  check(
    fc.property(awkward, (text) => {
      const { settings } = parseEach({ bridge: text, 'cpu-type': text, storage: text, 'extra-disk': '1G' });
      const { result } = new HardwarePlan({ settings, usesAgent: false }, template);
      const name = settings.bridge;
      expect(parseProperties(result.net0)).toEqual({ virtio: 'BC:24:11:00:00:01', bridge: name ?? 'vmbr0' });
      expect(parseProperties(result.cpu)).toEqual({ cputype: name });
      expect(parseProperties(result.virtio0)).toEqual({ '': `${name ?? 'local'}:1`, serial: 'data1' });
    }),
  );
});

it('accepts only names that are one plain segment of a URL', () => {
  check(
    fc.property(awkward, (text) => {
      const { node = [], isoStorage = 'local' } = parseEach({ node: text, 'iso-storage': text }).settings;
      for (const name of [...node, isoStorage])
        expect(new URL(`https://pve.lan/nodes/${name}/x`).pathname.split('/')[2]).toBe(name);
    }),
  );
});

it('reads a size the same in every spelling of its unit', () => {
  const unit = fc.mixedCase(fc.constantFrom('g', 'gb', 'gi', 'gib', ' g', ' gib'));
  check(
    fc.property(fc.integer({ min: 1, max: 99_999 }), unit, (amount, spelled) => {
      const { settings } = parseEach({ memory: amount + spelled, 'disk-size': amount + spelled });
      expect([settings.memory, settings.diskSize]).toEqual([amount * 1024, amount * 1024]);
    }),
  );
});

it('gives each VMID of a range its own address inside the pool', () => {
  const subnet = fc.constantFrom(['10.0.0.0', 16], ['fd00::', 64]);
  const number = fc.integer({ min: 100, max: 600 });
  const property = fc.property(subnet, number, number, ([base, prefix], start, size) => {
    const [first, last] = [addressAfter(base, start), addressAfter(base, start + size - 1)];
    const { settings } = parseEach({ ip: `${first}-${last}/${prefix}`, 'vmid-range': `${start}-9999` });
    const given = Array.from(
      { length: size },
      (_, index) => staticAddresses(settings, start + index)[0].address,
    );
    expect([given[0], given.at(-1), new Set(given).size]).toEqual([first, last, size]);
    expect(given.every((address) => inSubnet(address, `${base}/${prefix}`))).toBe(true);
  });
  check(property, 10);
});
