import { KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY = 86_400_000;

const newKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);

const common = () => ({
  signingAlgorithm: ALGORITHM,
  notBefore: new Date(Date.now() - DAY),
  notAfter: new Date(Date.now() + 30 * DAY),
});

/** A new cluster CA, as each Proxmox installation makes for itself. */
export async function createAuthority() {
  const keys = await newKeys();
  const authority = await x509.X509CertificateGenerator.createSelfSigned({
    ...common(),
    name: `CN=Simulated Proxmox CA, OU=${webcrypto.randomUUID()}`,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });

  async function issue(commonName: string, hosts: string[]) {
    const { publicKey, privateKey } = await newKeys();
    const names = hosts.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }));
    const leaf = await x509.X509CertificateGenerator.create({
      ...common(),
      subject: `CN=${commonName}`,
      issuer: authority.subject,
      publicKey,
      signingKey: keys.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension(names),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      ],
    });
    const cert = leaf.toString('pem');
    const key = KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' }) as string;
    return { cert, key, fingerprint: new X509Certificate(cert).fingerprint256 };
  }

  return { cert: `${authority.toString('pem')}\n`, issue };
}
