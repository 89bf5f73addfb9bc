// `rancher-machine rm --update-config` brings the current credentials in the plugin's environment.
import { expect, test } from 'vitest';
import { openMachine } from '../../src/index.ts';
import type { Simulator } from '../simulator/index.ts';
import { leastPrivileges } from '../simulator/world.ts';
import { callPlugin, createInPlugin } from '../support/harness-plugin.ts';
import { concurrently, create, failureOf, optionsFor, simulate, watchForLitter } from '../support/harness.ts';

const newToken = (pve: Simulator) => pve.addToken('next@pve!driver', leastPrivileges(pve.cluster));
/** The ID is given a new secret, so the stored one is refused. */
const revokeToken = (pve: Simulator) => pve.addToken(pve.tokens.driver.id);
const asOptions = ({ id, secret }) => ({ 'token-id': id, 'token-secret': secret });

/** A machine whose record holds its secret, as the plugin's does. */
async function stored(simulatorOptions?) {
  const pve = await simulate(simulatorOptions);
  const noLitter = watchForLitter(pve);
  const { record } = (await create(pve)).machine;
  // Another timeout means a new connection, as in a new process.
  Object.assign(record.options, { 'token-secret': pve.tokens.driver.secret, timeout: 30 });
  pve.requests.length = 0;
  return { pve, noLitter, remove: (given) => openMachine(record, given).remove() };
}

concurrently('rotated credentials', () => {
  test.each(['environment', 'arguments'])("reach the plugin's Remove through its %s", async (way) => {
    const pve = await simulate();
    const noLitter = watchForLitter(pve);
    const { saved } = await createInPlugin(pve.env);
    const token = newToken(pve);
    revokeToken(pve);
    const args = [
      'rm',
      '-y',
      '--update-config',
      '--pve-token-id',
      token.id,
      `--pve-token-secret=${token.secret}`,
      'web-1',
    ];
    await callPlugin(saved, 'Remove', way === 'arguments' ? { args } : { env: pve.envFor(token) });
    await noLitter();
  });

  test('are not used while the stored ones work', async () => {
    const { pve, remove } = await stored();
    await remove(asOptions(newToken(pve)));
    expect(new Set(pve.requests.map(({ caller }) => caller))).toEqual(new Set([pve.tokens.driver.id]));
  });

  test('are used when the stored token has lost its rights', async () => {
    const { pve, remove, noLitter } = await stored();
    pve.revoke(`/pool/${pve.pool}`);
    await remove(asOptions(newToken(pve)));
    await noLitter();
  });

  test('may be a password in place of the token', async () => {
    const { pve, remove, noLitter } = await stored();
    revokeToken(pve);
    await remove(pve.login);
    await noLitter();
  });

  test('that fail too are reported after the stored ones', async () => {
    const { pve, remove } = await stored();
    revokeToken(pve);
    const { message } = await failureOf(remove(asOptions({ id: 'next@pve!driver', secret: 'wrong' })));
    expect(message).toMatch(/With the stored settings: .*rancher@pve!driver.*\nCause: .*next@pve!driver/);
  });

  test('remove the VM through a new address of the same cluster', async () => {
    const { pve, remove, noLitter } = await stored({ nodes: 2 });
    await pve.setApiOnline('pve1', false);
    await remove({ url: pve.urls[1], ...asOptions(newToken(pve)) });
    await noLitter();
  });
});

concurrently('an address from the environment', () => {
  test('is never sent the stored secret, not even beside the stored address', async () => {
    const { pve, remove } = await stored({ nodes: 2 });
    await pve.setApiOnline('pve1', false);
    for (const url of [pve.urls[1], pve.urls.join()])
      expect((await failureOf(remove({ url, 'token-id': pve.tokens.driver.id }))).message).toContain(
        'cannot reach',
      );
    expect(pve.requests).toEqual([]);
  });

  test('cannot show that the VM is gone, and its own VM of that number is left alone', async () => {
    const [{ pve, remove }, other] = await Promise.all([stored(), simulate()]);
    await create(other);
    const unharmed = watchForLitter(other);
    revokeToken(pve);
    const { message } = await failureOf(remove(optionsFor(other)));
    expect(message).toContain(`only the address it was created at (${pve.url})`);
    expect(message).not.toMatch(/not found/i);
    await unharmed();
    // The other cluster's secret stays with the address that it was given for.
    expect(pve.requestsTo('/config')).toHaveLength(1);
  });
});
