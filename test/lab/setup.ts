// Runs before each test file, and makes the lab the site of the scenarios.
import { afterAll, expect } from 'vitest';
import { NODE_BRIDGE } from './layout.ts';
import { AGENTLESS_TEMPLATE, pve } from './proxmox.ts';

for (const name of Object.keys(process.env)) if (name.startsWith('PVE_')) delete process.env[name];
Object.assign(process.env, pve.env, {
  TEST_AGENTLESS_TEMPLATE: AGENTLESS_TEMPLATE,
  TEST_SECOND_BRIDGE: NODE_BRIDGE,
  TEST_STATIC_ADDRESS: '10.77.0.20/24',
  TEST_GATEWAY: '10.77.0.1',
});

const untouched = pve.snapshot();

afterAll(async () => {
  const left = pve.snapshot();
  await pve.close();
  expect(left).toEqual(untouched);
});
