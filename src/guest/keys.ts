import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { formatPublicKey, PrivateExport } from 'micro-key-producer/ssh.js';

/** In OpenSSH's formats, the only ones that every docker-machine client reads. */
export interface KeyPair {
  privateKey: string;
  publicKey: string;
}

/** Both encodings end in the raw key. */
const KEY_BYTES = 32;

/** Node does the arithmetic, which is slow in JavaScript; the library only lays out the file. */
export function generateKeyPair(): KeyPair {
  // Exporting a new key object afterwards can deadlock Node 20, if the garbage collector runs meanwhile.
  const der = generateKeyPairSync('ed25519', {
    publicKeyEncoding: { type: 'spki', format: 'der' },
    privateKeyEncoding: { type: 'pkcs8', format: 'der' },
  });
  const pubKey = der.publicKey.subarray(-KEY_BYTES);
  const privKey = Buffer.concat([der.privateKey.subarray(-KEY_BYTES), pubKey]);
  const check = randomBytes(4);
  const key = { pubKey: { pubKey }, privKey: { check1: check, check2: check, pubKey, privKey, comment: '' } };
  return { privateKey: PrivateExport.encode({ keys: [key] }), publicKey: formatPublicKey(pubKey) };
}
