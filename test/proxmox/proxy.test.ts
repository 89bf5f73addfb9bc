import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createAuthority } from '../simulator/http/certificates.ts';
import { failureOf, simulate } from '../support/harness.ts';
import { askVersion } from './connect.ts';
import { connectProxy } from './servers.ts';

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/proxy$/i.test(name)) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

async function behindProxy(login?: string) {
  const [pve, proxy] = await Promise.all([simulate(), connectProxy(login)]);
  vi.stubEnv('HTTPS_PROXY', `http://${proxy.host}`);
  return { pve, proxy };
}

test.each(['http://', ''])('HTTPS_PROXY=%sHOST:PORT carries the connection', async (scheme) => {
  const { pve, proxy } = await behindProxy();
  vi.stubEnv('HTTPS_PROXY', scheme + proxy.host);
  await askVersion(pve, { 'tls-fingerprint': pve.fingerprint });
  expect(proxy.targets).toEqual([new URL(pve.url).host]);
});

test('pins and ca-cert are checked inside the tunnel, before the token is sent', async () => {
  const { pve, proxy } = await behindProxy();
  for (const trust of [{ 'tls-fingerprint': 'ab'.repeat(32) }, { 'ca-cert': (await createAuthority()).cert }])
    expect(await failureOf(askVersion(pve, trust))).toMatchObject({ kind: 'untrusted' });
  expect(proxy.targets).toHaveLength(2);
  expect(pve.requests).toEqual([]);
});

test.each([
  ['127.0.0.1', 0],
  ['.svc, 127.0.0.0/8', 0],
  ['*', 0],
  ['127.0.0.2,127.1.0.0/16', 1],
])('with NO_PROXY=%s the proxy sees %i connections', async (exceptions, count) => {
  const { pve, proxy } = await behindProxy();
  vi.stubEnv('NO_PROXY', exceptions);
  await askVersion(pve);
  expect(proxy.targets).toHaveLength(count);
});

test("the proxy's password is sent to it, and never shown", async () => {
  const { pve, proxy } = await behindProxy('ann:p@ss€');
  vi.stubEnv('HTTPS_PROXY', `http://ann:wrong-secret@${proxy.host}`);
  const { message } = await failureOf(askVersion(pve));
  expect(message).toContain(`through the proxy ${proxy.host} (NO_PROXY would bypass it): it answered 407`);
  expect(message).not.toContain('wrong-secret');
  vi.stubEnv('HTTPS_PROXY', `http://ann:${encodeURIComponent('p@ss€')}@${proxy.host}`);
  await askVersion(pve);
});

test.each(['socks5://ann:secret@127.0.0.1:1', 'http://ann:secret@127.0.0.1:port'])(
  '%s is refused as a proxy, not bypassed',
  async (value) => {
    const { pve } = await behindProxy();
    vi.stubEnv('HTTPS_PROXY', value);
    const { message } = await failureOf(askVersion(pve));
    expect(message).toMatch(/^HTTPS_PROXY .* is not an http/);
    expect(message).not.toContain('secret');
    expect(pve.requests).toEqual([]);
  },
);
