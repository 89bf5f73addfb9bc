import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { isInstalled, run } from './support/programs.ts';
import { vmsNamed } from './support/proxmox.ts';
import { scratchDirectory, siteEnvironment, uniqueName } from './support/site.ts';

const COMMAND = join(import.meta.dirname, '../../bin/pve-provision');

test.skipIf(!isInstalled('ansible'))(
  'ansible pings a machine through the inventory of pve-provision',
  async () => {
    const name = uniqueName('ansible');
    const home = scratchDirectory();
    const environment = { ...siteEnvironment, PATH: process.env.PATH, HOME: home, LC_ALL: 'C.UTF-8' };
    const provision = (...args: string[]) => run(COMMAND, args, environment);

    await provision('create', name);
    onTestFinished(async () => {
      await provision('rm', '--yes', name);
      expect(await vmsNamed(name)).toEqual([]);
    });
    const inventory = join(home, 'inventory.yml');
    writeFileSync(inventory, await provision('inventory'));

    const report = await run(
      'ansible',
      ['all', '--inventory', inventory, '--module-name', 'ping'],
      environment,
    );
    expect(report).toContain(`${name} | SUCCESS`);
    expect(await provision('ssh', name, 'hostname')).toBe(name);
  },
);
