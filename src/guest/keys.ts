import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { formatPublicKey, PrivateExport } from 'micro-key-producer/ssh.js';

/** In OpenSSH's formats, the only ones that every docker-machine client reads. */
export interface KeyPair {
  privateKey: string;
  publicKey: string;
}

/** Node does the arithmetic, which is slow in JavaScript; the library only lays out the file. */
export function generateKeyPair(): KeyPair {
  const { d = '', x = '' } = generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' });
  const pubKey = Buffer.from(x, 'base64url');
  const privKey = Buffer.concat([Buffer.from(d, 'base64url'), pubKey]);
  const check = randomBytes(4);
  const key = { pubKey: { pubKey }, privKey: { check1: check, check2: check, pubKey, privKey, comment: '' } };
  return { privateKey: PrivateExport.encode({ keys: [key] }), publicKey: formatPublicKey(pubKey) };
}
