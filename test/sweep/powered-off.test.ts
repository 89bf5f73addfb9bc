import { expect, test } from 'vitest';
import { create, failureOf, simulate, watchForLitter } from '../support/harness.ts';

test('a VM that goes off while it is being looked for ends the create before its timeout', async () => {
  const pve = await simulate({ guests: { dhcp: false } });
  const noLitter = watchForLitter(pve);
  pve.inject({ match: '/agent/', after: () => pve.stopVm(100) });
  const { message } = await failureOf(create(pve, 'web-1', { timeout: 120 }));
  expect(message).toContain('the VM stopped before it was handed over');
  await noLitter();
});
