import { expect, test, vi } from 'vitest';
import { atEnd, create, failureOf, simulate } from '../support/harness.ts';
import { askVersion } from './connect.ts';

const asUser = (pve) => ({ 'token-id': undefined, 'token-secret': undefined, ...pve.login });

test.each([8, 9] as const)(
  'a password creates a machine on %i, across the expiry of its ticket',
  async (version) => {
    const pve = await simulate({ version });
    pve.inject({ match: '/status/start', before: () => pve.expireTickets() });
    const { vm } = await create(pve, 'web-1', asUser(pve));
    expect(vm.status).toBe('running');
    expect(pve.requestsTo('/access/ticket')).toHaveLength(2);
  },
);

test('a ticket is renewed before it expires', async () => {
  const pve = await simulate();
  await askVersion(pve, asUser(pve));
  vi.setSystemTime(Date.now() + 90 * 60_000);
  atEnd(() => vi.useRealTimers());
  await askVersion(pve, asUser(pve));
  expect(pve.requests.map(({ path, status }) => `${status} ${path}`).slice(2)).toEqual([
    '200 /access/ticket',
    '200 /version',
  ]);
});

test('wrong credentials are tried once, and the error says which to check', async () => {
  const pve = await simulate();
  const password = await failureOf(askVersion(pve, { ...asUser(pve), password: 'wrong' }));
  expect(password.message).toContain('the password of rancher@pve');
  const token = await failureOf(askVersion(pve, { 'token-secret': 'wrong' }));
  expect(token.message).toContain('the token rancher@pve!driver');
  expect(pve.requests).toHaveLength(2);
});

test('a login that hangs can be interrupted', async () => {
  const pve = await simulate();
  const interruption = new AbortController();
  pve.inject({ hang: 'before', before: () => interruption.abort() });
  const error = await failureOf(askVersion(pve, { ...asUser(pve), timeout: '15m' }, interruption.signal));
  expect(error.code).toBe('interrupted');
});
