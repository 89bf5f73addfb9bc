// format-1.json is what released versions wrote. It must keep opening, so never edit it.
import { expect, test } from 'vitest';
import { openMachine } from '../../src/index.ts';
import { parseMarker, parseUploadName } from '../../src/machine/marker.ts';
import { callPlugin } from '../support/harness-plugin.ts';
import { optionsFor, simulate, watchForLitter } from '../support/harness.ts';
import frozen from './format-1.json' with { type: 'json' };

async function worldOf(record, config) {
  const pve = await simulate();
  const noLitter = watchForLitter(pve);
  pve.addVm({ name: 'web-1', pool: pve.pool, running: true, config });
  for (const { volume } of record.seeds) pve.addVolume(volume);
  return { pve, noLitter, record: { ...record, options: { ...record.options, url: pve.url } } };
}

test("a finished machine's format-1 record gives state and address, and removes its VM", async () => {
  const { pve, noLitter, record } = await worldOf(frozen.ready, { smbios1: `uuid=${frozen.ready.uuid}` });
  const machine = openMachine(record, optionsFor(pve));
  expect([await machine.state(), await machine.address()]).toEqual(['running', '127.0.0.20']);
  await machine.remove();
  await noLitter();
});

test("a killed create's format-1 record and marker let the plugin remove its VM and seed", async () => {
  const { pve, noLitter, record } = await worldOf(frozen.planned, {
    description: frozen.notes,
    protection: 1,
  });
  await callPlugin({ MachineName: 'web-1', PVE: record }, 'Remove', { env: pve.env });
  await noLitter();
});

test('a format-1 marker and seed name keep their meaning', () => {
  expect(parseMarker(frozen.notes)).toMatchObject({
    state: 'creating',
    until: Date.UTC(2027, 0, 2, 13, 36, 50),
  });
  expect(parseMarker(frozen.notesWhenReady)).toMatchObject({ state: 'ready', diskSlots: ['scsi0', 'scsi2'] });
  expect(parseUploadName(frozen.planned.seeds[0].volume)).toEqual({
    id: frozen.planned.id,
    timeoutMs: 900_000,
  });
});

test.each([
  [{ format: 2 }, 'needs a newer docker-machine-driver-pve'],
  [{ seeds: undefined }, 'damaged'],
  [{ options: null }, 'damaged'],
])('a record with %o is refused', (change, message) => {
  expect(() => openMachine({ ...frozen.ready, ...change })).toThrow(message);
});
