// What a search has heard so far, and what that means when it ends without an address.
import type { SshFailure, SshStage } from '../guest/dial.ts';
import { ProvisionError } from '../support/errors.ts';
import type { AddressSource, Finding } from './source.ts';

export interface Candidate {
  address: string;
  source: AddressSource;
  /** The guest's own word, or the user's, stands behind it. */
  firstHand: boolean;
  failure?: SshFailure;
  /** Since when it has failed in the same way. */
  failingSince: number;
}

const CANDIDATES_SHOWN = 8;

const SEED_ADVICE =
  'Check that the template has cloud-init with the NoCloud datasource enabled, and that its kernel can see ' +
  'the CD drive (try iso-device on a virtio-scsi controller).';

const ADVICE: [SshStage, string][] = [
  [
    'login-refused',
    'The guest read the seed but refuses the login. Check that its sshd allows ssh-user to log in with an ed25519 key.',
  ],
  ['wrong-key', `The guest answers but never read the seed. ${SEED_ADVICE}`],
  [
    'refused',
    'The guest is up but no SSH server listens. Check ssh-port, and that the template has sshd and cloud-init: ' +
      'a guest that never read the seed has no host key to start sshd with.',
  ],
  ['no-handshake', 'Something other than a working SSH server answers there. Check ssh-port.'],
  [
    'silent',
    "The guest's address cannot be reached from here. Check routes, the VLAN and firewalls on the SSH port.",
  ],
];

const NO_ADDRESS_ADVICE =
  "Look at the VM's console to see that it boots, runs cloud-init and gets a lease on its bridge and VLAN. " +
  'The shortest way out is a static address (ip, gateway), or "agent" in ip-sources.';

const STRANGER_ADVICE = `What answers there has another host key: the entry is stale, or the guest never read the seed. ${SEED_ADVICE}`;

export class SearchLog {
  readonly findings = new Map<AddressSource, Finding>();
  readonly candidates = new Map<string, Candidate>();

  failure(reason: string): ProvisionError {
    const candidates = [...this.candidates.values()];
    const evidence = [
      ...[...this.findings].map(([{ name }, { addresses, note, unavailable }]) => {
        const said = addresses.slice(0, CANDIDATES_SHOWN).join(', ') || note;
        return `${name}: ${unavailable ? 'unavailable: ' : ''}${said}`;
      }),
      ...candidates
        .slice(0, CANDIDATES_SHOWN)
        .map(({ address, failure }) => `${address} ${failure?.message ?? 'has not answered yet'}`),
    ];
    // Another key at a second-hand address may be only a stale entry, so any other failure tells more.
    const telling = candidates.filter(
      ({ firstHand, failure }) => firstHand || failure?.stage !== 'wrong-key',
    );
    const advice = ADVICE.find(([stage]) =>
      telling.some(({ failure }) => (failure?.stage ?? 'silent') === stage),
    )?.[1];
    const fallback = candidates.length > 0 ? STRANGER_ADVICE : NO_ADDRESS_ADVICE;
    const what = advice ? 'the guest was never reached over SSH' : 'no address was found for the guest';
    return new ProvisionError('guest-unreachable', `${what} (${reason}). ${advice ?? fallback}`, evidence);
  }
}
