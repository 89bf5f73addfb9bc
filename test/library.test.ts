import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { forgetMachine, openMachine, ProvisionError, readRecord, saveRecord } from '../src/index.ts';
import {
  create,
  failureOf,
  simulate,
  temporaryDirectory,
  watchForLitter,
  writesTo,
} from './support/harness.ts';

test('a machine can be opened again from its directory and the secret alone', async () => {
  const pve = await simulate();
  const noLitter = watchForLitter(pve);
  const { machine, directory } = await create(pve);
  pve.requests.length = 0;
  const again = openMachine(readRecord(directory), { 'token-secret': pve.tokens.driver.secret });

  expect(pve.requests).toEqual([]);
  expect(() => openMachine(readRecord(directory))).toThrow('token-secret');
  expect(await again.state()).toBe('running');
  expect(await again.address()).toBe(await machine.address());
  saveRecord(directory, again.record);
  expect(readRecord(directory)).toEqual(again.record);

  await again.remove();
  forgetMachine(directory);
  expect(existsSync(directory)).toBe(false);
  await noLitter();
});

test("a directory's own key is never overwritten", async () => {
  const pve = await simulate();
  const directory = temporaryDirectory();
  writeFileSync(join(directory, 'id_rsa'), 'mine');
  const failure = await failureOf(create(pve, 'web', {}, { directory }));

  expect(failure).toMatchObject({
    code: 'bad-input',
    message: expect.stringContaining('already holds id_rsa'),
  });
  expect(readdirSync(directory)).toEqual(['id_rsa']);
  expect(writesTo(pve)).toEqual([]);
});

test("a failure is a ProvisionError with a code, and leaves only the caller's files", async () => {
  const pve = await simulate({ guests: { cloudInitErrors: ['runcmd failed'] } });
  const directory = temporaryDirectory();
  writeFileSync(join(directory, 'notes'), '');
  const failure = await failureOf(create(pve, 'web', {}, { directory }));

  expect(failure).toBeInstanceOf(ProvisionError);
  expect(failure.code).toBe('cloud-init');
  expect(readdirSync(directory)).toEqual(['notes']);
});

test('an unknown option is refused', async () => {
  const pve = await simulate();

  expect((await failureOf(create(pve, 'web', { diskSize: '40G' } as object))).message).toMatch(
    /^diskSize: .*no such option/,
  );
});
