import { expect, test } from 'vitest';
import { create, simulate, watchForLitter } from '../support/harness.ts';

test('an outage after the clone that outlasts the retries of a read makes no second VM', async () => {
  const pve = await simulate();
  const noLitter = watchForLitter(pve);
  pve.inject({ match: 'GET /nodes/pve1/qemu/100/config', reset: true, times: 12 });
  const { machine } = await create(pve, 'web-1', { timeout: '2m' });
  expect(pve.requestsTo('/clone').map(({ params }) => params.newid)).toEqual(['100', '100']);
  await machine.remove();
  await noLitter();
});
