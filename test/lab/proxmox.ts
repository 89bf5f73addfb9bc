import { startSimulator } from '../simulator/index.ts';
import { CLIENT_BRIDGE, IPV6_BRIDGE, NODE_BRIDGE } from './layout.ts';
import { createQemuBackend } from './qemu-backend.ts';

const AGENT_TEMPLATE = 9000;
export const AGENTLESS_TEMPLATE = 9001;

const { LAB_IMAGE, LAB_ACCELERATOR, LAB_LOGS } = process.env;
if (!LAB_IMAGE) throw new Error('The lab runs in namespaces of its own: use npm run test:lab');

/** The simulator of the running test file, with real guests behind it. */
export const pve = await startSimulator({
  nodes: [{ bridges: [CLIENT_BRIDGE, NODE_BRIDGE, IPV6_BRIDGE] }],
  template: { vmid: AGENT_TEMPLATE },
  backend: createQemuBackend({
    image: LAB_IMAGE,
    accelerator: LAB_ACCELERATOR!,
    logs: LAB_LOGS!,
    templates: { [AGENT_TEMPLATE]: 'agent.raw', [AGENTLESS_TEMPLATE]: 'plain.raw' },
  }),
});

// What most guides make of a stock cloud image.
pve.addTemplate({
  vmid: AGENTLESS_TEMPLATE,
  name: 'debian-plain',
  pool: pve.pool,
  cloudInitDrive: 'ide2',
  config: { agent: null },
});
