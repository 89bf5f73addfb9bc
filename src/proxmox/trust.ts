import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createSecureContext, rootCertificates, type SecureContext, type TLSSocket } from 'node:tls';
import { ProxmoxError } from './errors.ts';

export interface Trust {
  caCert?: string;
  tlsFingerprint?: string[];
  insecureTls: boolean;
}

const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

let systemContext: SecureContext | undefined;

/** Loading the system's CAs is the slowest part of a short command, so it happens only when they decide. */
export function secureContextFor(trust: Trust): SecureContext {
  if (trust.tlsFingerprint || trust.insecureTls) return createSecureContext({ ca: [] });
  if (trust.caCert) return createSecureContext({ ca: trust.caCert });
  return (systemContext ??= createSecureContext({ ca: systemCertificates(process.env) }));
}

/** Node reads neither the system's store nor SSL_CERT_DIR by itself, and Rancher passes its CAs that way. */
function systemCertificates({
  SSL_CERT_FILE,
  SSL_CERT_DIR = '',
  NODE_EXTRA_CA_CERTS,
}: NodeJS.ProcessEnv): string[] {
  const bundled = (SSL_CERT_FILE ? [SSL_CERT_FILE] : SYSTEM_BUNDLES).flatMap(certificatesIn);
  const further = SSL_CERT_DIR.split(delimiter)
    .flatMap(filesIn)
    .concat(NODE_EXTRA_CA_CERTS ?? []);
  return [
    ...new Set([...(bundled.length > 0 ? bundled : rootCertificates), ...further.flatMap(certificatesIn)]),
  ];
}

function filesIn(directory: string): string[] {
  try {
    return readdirSync(directory).map((name) => join(directory, name));
  } catch {
    return [];
  }
}

function certificatesIn(path: string): string[] {
  try {
    return (
      readFileSync(path, 'latin1').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []
    );
  } catch {
    return [];
  }
}

/** Throws unless the peer is who the user said to trust. A pin, when given, decides alone. */
export function verifyPeer(socket: TLSSocket, trust: Trust, origin: string): void {
  if (!trust.tlsFingerprint && (trust.insecureTls || socket.authorized)) return;
  const fingerprint = socket.getPeerX509Certificate()?.fingerprint256 ?? 'none';
  if (trust.tlsFingerprint?.includes(fingerprint)) return;
  const reason = trust.tlsFingerprint
    ? 'does not match tls-fingerprint'
    : `is not trusted (${String(socket.authorizationError)})`;
  throw new ProxmoxError(
    'untrusted',
    `the certificate of ${origin} ${reason}. If the node shows the same fingerprint under System > Certificates, ` +
      `pin it with --tls-fingerprint ${fingerprint} (--pve-tls-fingerprint on the driver), ` +
      'or give its CA (/etc/pve/pve-root-ca.pem) as ca-cert',
  );
}
