import { ProvisionError } from '../support/errors.ts';

export type Cause =
  /** Nothing was sent, or the node behind the API was down: safe to repeat. */
  | 'unreachable'
  /** The request went out and no answer came back: it may have run. */
  | 'reply-lost'
  /** A lock or a worker was not to be had, and nothing was done: safe to repeat. */
  | 'busy'
  | 'untrusted'
  | 'unauthorized'
  | 'forbidden'
  | 'no-such-vm'
  | 'vmid-taken'
  | 'changed-meanwhile'
  | 'command-timeout'
  | 'agent-silent'
  | 'agent-disabled'
  | 'not-running'
  | 'cannot-overrule'
  | 'rejected';

export class ProxmoxError extends ProvisionError {
  override name = 'ProxmoxError';

  constructor(
    readonly kind: Cause,
    message: string,
    evidence: readonly string[] = [],
  ) {
    super('proxmox', message, evidence);
  }
}

export function causedBy<Kind extends Cause>(
  error: unknown,
  ...kinds: Kind[]
): error is ProxmoxError & { kind: Kind } {
  return error instanceof ProxmoxError && kinds.some((kind) => kind === error.kind);
}

/** For `.catch`: these causes mean "no answer", any other stays an error. */
export function ignoring(...kinds: Cause[]): (error: unknown) => undefined {
  return (error) => {
    if (!causedBy(error, ...kinds)) throw error;
    return undefined;
  };
}

// Proxmox answers most failures with a bare 500 or a failed task, so only the wording tells them apart.
const CAUSE_BY_WORDING: [RegExp, Cause][] = [
  [/config file already exists|VM \d+ already exists|atomic file .* File exists/, 'vmid-taken'],
  [/can't lock file|got lock request timeout|got no worker upid|start worker failed|no quorum/, 'busy'],
  [/VM is locked \((?:backup|snapshot|snapshot-delete|migrate|clone)\)/, 'busy'],
  [/Configuration file '.*' does not exist|unable to find configuration file/, 'no-such-vm'],
  [/Permission check failed/, 'forbidden'],
  [
    /checksum mismatch \(file change|detected modified configuration|is running - destroy failed|already running/,
    'changed-meanwhile',
  ],
  [/No QEMU guest agent configured/, 'agent-disabled'],
  [/guest agent is not running|q(?:mp|ga) command 'guest-/, 'agent-silent'],
  [/VM \d+ (?:is )?not running/, 'not-running'],
  [/ overrule-shutdown: /, 'cannot-overrule'],
  [/got timeout/, 'command-timeout'],
];

const CAUSE_BY_STATUS: Record<number, Cause> = {
  401: 'unauthorized',
  403: 'forbidden',
  429: 'busy',
  // 502 to 504 come from a load balancer in front of Proxmox, 595 and up from its own proxy hop.
  502: 'reply-lost',
  503: 'reply-lost',
  504: 'reply-lost',
  595: 'unreachable',
  596: 'reply-lost',
  597: 'reply-lost',
  599: 'reply-lost',
};

/** Of all that is `busy`, the one thing that another API address can cure. */
export function lacksQuorum(error: unknown): boolean {
  return causedBy(error, 'busy') && error.message.includes('no quorum');
}

export function classify(wording: string, status: number = 500): Cause {
  return (
    CAUSE_BY_STATUS[status] ?? CAUSE_BY_WORDING.find(([pattern]) => pattern.test(wording))?.[1] ?? 'rejected'
  );
}
