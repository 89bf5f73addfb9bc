import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { startSimulator } from '../simulator/index.ts';
import { launchPlugin, newMachineConfig } from '../support/plugin-client.ts';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
export const run = promisify(execFile);

export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'pve-release-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export async function simulator() {
  const pve = await startSimulator();
  onTestFinished(() => pve.close());
  return pve;
}

/** `command` is a program and its arguments; `storePath` is as that program sees it. */
export async function expectPluginToCreate([binary, ...args]: string[], storePath = scratchDirectory()) {
  const pve = await simulator();
  const plugin = await launchPlugin({ binary, args, env: pve.env });
  onTestFinished(() => void plugin.kill());
  await plugin.open(newMachineConfig('by-plugin', storePath));
  await plugin.setFlags();
  await plugin.call('PreCreateCheck');
  await plugin.call('Create');
  expect(await plugin.state()).toBe('Running');
  expect(await plugin.call('GetIP')).toBe(pve.guests.get('by-plugin').address);
  await plugin.call('Remove');
  expect(pve.vms().map((vm) => vm.config.name)).not.toContain('by-plugin');
  expect(await plugin.close()).toEqual({ code: 0, signal: null });
  // Node prints its complaints, such as a rejected code cache, in this form.
  expect(plugin.stderr()).not.toContain('(node:');
}

export async function expectCliToCreate([binary, ...args]: string[], stateHome = scratchDirectory()) {
  const pve = await simulator();
  const env = { PATH: process.env.PATH, ...pve.env, XDG_STATE_HOME: stateHome };
  const cli = (...words) => run(binary, [...args, ...words], { env, cwd: tmpdir() });
  await cli('create', 'by-cli');
  expect((await cli('ip', 'by-cli')).stdout.trim()).toBe(pve.guests.get('by-cli').address);
}
