// The Proxmox that the scenarios run against. The lab sets these variables; for `test:live` the user does.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { optionsFromEnvironment } from '../../../src/options/parse.ts';

export const siteEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => name.startsWith('PVE_')),
) as Record<string, string>;

export const siteOptions = optionsFromEnvironment(siteEnvironment);

/** A scenario that needs one of these is skipped without it. */
export const extras = {
  agentlessTemplate: process.env.TEST_AGENTLESS_TEMPLATE,
  /** Its DHCP server should offer a default route. */
  secondBridge: process.env.TEST_SECOND_BRIDGE,
  /** A free IPv4 address on the template's bridge, with its prefix. */
  staticAddress: process.env.TEST_STATIC_ADDRESS,
  gateway: process.env.TEST_GATEWAY,
  /** Set by prepareClients. */
  goClient: process.env.TEST_GO_CLIENT,
};

/** Unlike any name that the site already has, so that nothing else can be mistaken for ours. */
export const uniqueName = (label: string) => `test-${label}-${crypto.randomUUID().slice(0, 6)}`;

/** Deleted after the clean-ups that the test registers later, which may still need it. */
export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'scenario-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}
