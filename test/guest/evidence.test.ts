import { expect, it } from 'vitest';
import { parseStatus } from '../../src/guest/cloud-init-status.ts';
import { remedyFor } from '../../src/guest/evidence.ts';

it.each([
  ['[FATAL]  Configured cacerts checksum (ab) does not match given --ca-checksum (cd)', 'cacerts setting'],
  ['curl: (60) SSL certificate problem: unable to get local issuer certificate', 'does not trust'],
  ['curl: (6) Could not resolve host: rancher.lan', "Check the guest's DNS"],
  ['curl: (28) Connection timed out after 60001 milliseconds', 'server-url'],
])('has a remedy for %s', (line, words) => expect(remedyFor(['[INFO]  starting', line])).toContain(words));

it('has none for an installer that reached Rancher', () => {
  expect(
    remedyFor(['[INFO]  Successfully tested Rancher connection', 'Unsupported architecture']),
  ).toBeUndefined();
});

it("reads each of cloud-init's errors and warnings once, and leaves out deprecations", () => {
  const stage = {
    errors: [`('locale', RuntimeError("can't"))`, 'no datasource'],
    recoverable_errors: { WARNING: ['slow'], DEPRECATED: ['old'] },
  };
  expect(
    parseStatus(JSON.stringify({ v1: { datasource: 'NoCloud', stage: null, init: stage, final: stage } })),
  ).toEqual({
    errors: ["module locale: can't", 'no datasource'],
    warnings: ['slow'],
  });
});

it.each(['', '{"v1":', '{}'])('does not take the status %j for success', (text) => {
  expect(parseStatus(text).errors).toHaveLength(1);
});
