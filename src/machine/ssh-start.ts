// On a later boot the agent's answer and a static address are both there before the SSH server is.
import { SshFailure } from '../guest/dial.ts';
import type { Api } from '../proxmox/api.ts';
import { hasCode } from '../support/errors.ts';
import { poll, withDeadline } from '../support/waiting.ts';

/** Resolves if the machine's host key answers at the address. */
export type Proof = (address: string, signal: AbortSignal) => Promise<void>;

const QUICKEST_KNOCK_MS = 100;

/** Admins may close SSH to us or replace the host key, and the machine runs all the same, so neither is a failure. */
export async function outwaitSshStart(
  api: Api,
  address: string,
  prove: Proof,
  limitMs: number,
): Promise<void> {
  let obstacle: string | undefined;
  const answers = async (signal: AbortSignal): Promise<boolean> => {
    try {
      await prove(address, signal);
      return true;
    } catch (error) {
      if (!(error instanceof SshFailure)) throw error;
      if (error.stage === 'wrong-key') return true;
      if (!obstacle) api.report('info', `Waiting for SSH at ${address}`);
      obstacle = error.message;
      return false;
    }
  };
  try {
    await withDeadline(limitMs, api.signal, (signal) =>
      poll(signal, () => answers(signal), QUICKEST_KNOCK_MS),
    );
  } catch (error) {
    if (!hasCode(error, 'timeout')) throw error;
    api.report('warning', `SSH is not up yet: ${address} ${obstacle ?? 'does not answer'}`);
  }
}
