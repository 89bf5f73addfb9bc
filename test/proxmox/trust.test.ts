import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createAuthority } from '../simulator/http/certificates.ts';
import { planInPlugin } from '../support/harness-plugin.ts';
import { concurrently, failureOf, simulate, temporaryDirectory } from '../support/harness.ts';
import { askVersion } from './connect.ts';
import { listen } from './servers.ts';

const WRONG_PIN = 'ab'.repeat(32);
const NO_CA = { 'ca-cert': undefined };

concurrently('the certificate', () => {
  test('is verified by default; the error shows its fingerprint and the flag that pins it', async () => {
    const pve = await simulate();
    const { message } = await failureOf(askVersion(pve, NO_CA));
    expect(message).toContain(`--tls-fingerprint ${pve.fingerprint}`);
    expect(message).toContain('--pve-tls-fingerprint');
    expect(pve.requests).toEqual([]);
  });

  test('is accepted with its private CA as text or as a file, with a pin, or when asked not to check', async () => {
    const pve = await simulate();
    const file = join(temporaryDirectory(), 'ca.pem');
    writeFileSync(file, pve.caCert);
    const pins = `${WRONG_PIN}, ${pve.fingerprint.toLowerCase()}`;
    for (const trust of [
      { 'ca-cert': pve.caCert },
      { 'ca-cert': file },
      { 'tls-fingerprint': pins },
      { 'insecure-tls': true },
    ])
      expect(await askVersion(pve, { ...NO_CA, ...trust })).toBeGreaterThanOrEqual(9);
  });

  test('that fails ca-cert or a pin gets no request, whatever else would allow it', async () => {
    const pve = await simulate();
    const otherCa = (await createAuthority()).cert;
    for (const trust of [
      { 'ca-cert': otherCa },
      { 'tls-fingerprint': WRONG_PIN },
      { 'tls-fingerprint': WRONG_PIN, 'insecure-tls': true },
    ])
      expect(await failureOf(askVersion(pve, trust))).toMatchObject({ kind: 'untrusted' });
    expect(pve.requests).toEqual([]);
  });

  test('of the right CA but for another host is refused', async () => {
    const authority = await createAuthority();
    const url = await listen(createServer(await authority.issue('other', ['127.0.0.2'])));
    const error = await failureOf(askVersion(await simulate(), { url, 'ca-cert': authority.cert }));
    expect(error.message).toContain('ERR_TLS_CERT_ALTNAME_INVALID');
  });

  test('of each address is checked on its own', async () => {
    const pve = await simulate({ nodes: 2 });
    await askVersion(pve, { url: pve.urls.join(), 'tls-fingerprint': pve.nodes[1].fingerprint });
    expect(pve.requests.map(({ via }) => via)).toEqual(['pve2']);
  });

  test.each(['SSL_CERT_DIR', 'SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS'])(
    'is trusted through %s',
    async (name) => {
      const pve = await simulate();
      const directory = temporaryDirectory();
      writeFileSync(join(directory, 'ca.pem'), `# A comment\n${pve.caCert}`);
      writeFileSync(join(directory, 'README'), 'no certificate');
      const value =
        name === 'SSL_CERT_DIR' ? `${join(directory, 'missing')}:${directory}` : join(directory, 'ca.pem');
      await planInPlugin({ ...pve.env, PVE_CA_CERT: '', [name]: value });
      expect(pve.requestsTo('/version')).toMatchObject([{ status: 200 }]);
    },
  );

  test('is not trusted for NODE_TLS_REJECT_UNAUTHORIZED=0', async () => {
    const pve = await simulate();
    const error = await failureOf(
      planInPlugin({ ...pve.env, PVE_CA_CERT: '', NODE_TLS_REJECT_UNAUTHORIZED: '0' }),
    );
    expect(error.message).toContain('is not trusted');
    expect(pve.requests).toEqual([]);
  });
});
