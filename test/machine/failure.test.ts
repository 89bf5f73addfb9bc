import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { explain } from '../../src/machine/failure.ts';
import { ProvisionError } from '../../src/support/errors.ts';
import type { Simulator } from '../simulator/index.ts';
import { planInPlugin } from '../support/harness-plugin.ts';
import { cliWith, concurrently, create, failureOf, simulate } from '../support/harness.ts';

test('a failure stays under 3 KiB, whole characters only, and ends with its cause', () => {
  const text = fc
    .tuple(fc.constantFrom('a', 'é', '€', '😀'), fc.nat(4000))
    .map(([unit, count]) => unit.repeat(count));
  fc.assert(
    fc.property(
      text,
      text,
      fc.array(text, { maxLength: 30 }),
      fc.array(text, { maxLength: 3 }),
      (cause, headline, evidence, aftermath) => {
        const { message } = explain(new ProvisionError('proxmox', cause, evidence), headline, [], aftermath);
        expect(Buffer.byteLength(message)).toBeLessThan(3072);
        expect(message).not.toMatch(/\p{Surrogate}/u);
        expect(message.split('\n').at(-1)).toContain(`Cause: ${cause.slice(0, 100)}`);
      },
    ),
    { seed: 1, numRuns: 100 },
  );
});

const JOIN_TOKEN = 'K10-a-secret-of-the-user-data';
const USER_DATA = `#cloud-config\nruncmd:\n  - CATTLE_TOKEN=${JOIN_TOKEN} sh install.sh\n`;

/** A Proxmox and a guest that repeat every secret, and a create that ends in failure. */
async function indiscreetWorld() {
  const pve = await simulate();
  const secrets = [pve.tokens.driver.secret, pve.login.password, JOIN_TOKEN];
  const gossip = `saw ${pve.tokens.driver.secret} and ${pve.login.password} and ${JOIN_TOKEN}`;
  pve.guests.behave({ cloudInitErrors: [gossip], output: `${gossip}\n` });
  pve.inject({ match: '/clone', warnTask: gossip });
  pve.inject({ match: '/upload', reset: true });
  pve.inject({ match: /^DELETE .*\/qemu\//, error: { status: 500, reason: gossip } });
  const env = { ...pve.env, PVE_PASSWORD: pve.login.password, PVE_CLOUD_CONFIG: USER_DATA };
  return { pve, secrets, env };
}

function expectDiscreet(output: string, pve: Simulator, secrets: string[]) {
  expect(output).toContain('saw ******** and ******** and ********');
  expect(output).toContain('POST /nodes/pve1/qemu/9000/clone');
  for (const secret of [...secrets, 'PRIVATE KEY'])
    expect(output + JSON.stringify(pve.vms())).not.toContain(secret);
}

concurrently('no secret shows', () => {
  test("in the library's progress, or anywhere in its error", async () => {
    const { pve, secrets } = await indiscreetWorld();
    const progress = [];
    const options = { password: pve.login.password, 'cloud-config': USER_DATA };
    const error = await failureOf(
      create(pve, 'web-1', options, { onProgress: (event) => progress.push(event) }),
    );
    expectDiscreet(
      inspect([error, progress], { depth: null, showHidden: true, maxArrayLength: null }),
      pve,
      secrets,
    );
  });

  test("in the command line's debug output or record", async () => {
    const { pve, secrets, env } = await indiscreetWorld();
    const cli = cliWith(env);
    const { stdout, stderr } = await cli(['create', '--debug', 'web-1']);
    expectDiscreet(
      stdout + stderr + readFileSync(join(cli.directoryOf('web-1'), 'machine.json')),
      pve,
      secrets,
    );
  });

  test("in the plugin's output or error", async () => {
    const { pve, secrets, env } = await indiscreetWorld();
    const { plugin } = await planInPlugin(env);
    const { message } = await failureOf(plugin.call('Create'));
    await plugin.close();
    expectDiscreet(message + plugin.stdout() + plugin.stderr(), pve, secrets);
  });
});
