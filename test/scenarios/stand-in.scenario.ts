import { expect, test } from 'vitest';
import { AGENT_READY_BYTES } from '../../src/cloud-init/first-boot.ts';
import { openMachine } from '../../src/index.ts';
import { create } from './support/machines.ts';
import { askAgent, bytesSentBy } from './support/proxmox.ts';
import { extras, siteOptions } from './support/site.ts';

test.skipIf(!extras.agentlessTemplate)(
  'a guest with no agent is found by the stand-in alone, which then leaves',
  async () => {
    const { machine, address, ssh, found } = await create('stand-in', {
      template: extras.agentlessTemplate,
      'ip-sources': 'agent',
    });

    expect(found()).toEqual({ address, source: 'agent' });
    expect(await bytesSentBy(machine)).toBeGreaterThan(AGENT_READY_BYTES);
    expect(await ssh('find /usr/bin /usr/sbin -name qemu-ga')).toBe('');
    await expect
      .poll(() => ssh("pgrep -f 'guest_agent[.]0'; find /run -maxdepth 1 -name 'pve-*'"), { timeout: 60_000 })
      .toBe('');
    await expect(askAgent(machine)).rejects.toThrow('agent is not running');
    expect(await openMachine(machine.record, siteOptions).address()).toBe(address);
  },
);
