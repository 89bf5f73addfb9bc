import { expect, test } from 'vitest';
import { create } from '../scenarios/support/machines.ts';
import { AGENTLESS_TEMPLATE as template } from './proxmox.ts';

test('a reboot after a package install, which cuts cloud-init short, is waited out', async () => {
  const config = [
    '#cloud-config',
    'packages: [qemu-guest-agent]',
    'package_reboot_if_required: true',
    "bootcmd: ['[ -e /var/lib/trail ] || touch /run/reboot-required', echo boot >>/var/lib/trail]",
    'runcmd: [echo runcmd >>/var/lib/trail]',
  ];

  const { ssh } = await create('upgrade', { template, 'cloud-config': config.join('\n') });

  expect(await ssh('cat /var/lib/trail')).toBe('boot\nboot\nruncmd');
});
