import { stripVTControlCharacters } from 'node:util';
import { maskLikelySecrets } from '../support/secrets.ts';
import { EVIDENCE_SCRIPT } from './evidence-script.ts';
import type { SshSession } from './ssh.ts';

export interface GuestEvidence {
  lastModule?: string;
  output: string[];
}

const LINES_KEPT = 20;

/** What cloud-init prints on every boot, which would push the failing script's words out of view. */
const ROUTINE_LINE =
  /^(?:ci-info:|Cloud-init v\. |<14>|#{20}|-----(?:BEGIN|END) SSH HOST KEY|(?:ssh|ecdsa)-\S+ AAAA|\d+ SHA256:)|^[\d :,-]+ - \S+\[WARNING\]: (?:Failed to run module|Running module)/;

export async function gatherEvidence(session: SshSession, signal: AbortSignal): Promise<GuestEvidence> {
  // Colours go first, as one between a label and its value would hide a secret from the masking.
  const text = stripVTControlCharacters(await session.run('evidence', EVIDENCE_SCRIPT, signal));
  const [first = '', ...rest] = maskLikelySecrets(text).split('\n');
  const output = rest
    // A progress bar redraws its line; only the last drawing matters.
    .map((line) => line.trimEnd().split('\r').at(-1) ?? '')
    .filter((line) => line && !ROUTINE_LINE.test(line));
  return { lastModule: /^module (\S+)/.exec(first)?.[1], output: output.slice(-LINES_KEPT) };
}

// Rancher's installer says what it found but not what to change.
const REMEDIES: [RegExp, string][] = [
  [
    /strict CA verification with no CA checksum/i,
    "Rancher's agent-tls-mode is strict, but Rancher gave no CA checksum. Put the CA of Rancher's certificate " +
      'into its cacerts setting, or set agent-tls-mode to system-store.',
  ],
  [
    /cacerts.*(?:does not match|is empty|not look like)|no CA certificate configured|SSL certificate problem/i,
    "The guest does not trust the server's certificate. With Rancher, make its cacerts setting the CA that signed it.",
  ],
  [
    /\b000 received while|(?:testing|connect to) Rancher|Could not resolve host|curl: \((?:6|7|28)\)/i,
    "The guest cannot reach the server it downloads from. Check the guest's DNS, gateway, firewall and proxy, " +
      "and with Rancher that its server-url is reachable from the machines' network.",
  ],
];

export function remedyFor(output: readonly string[]): string | undefined {
  return REMEDIES.find(([pattern]) => output.some((line) => pattern.test(line)))?.[1];
}
