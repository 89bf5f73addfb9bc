import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { ProvisionError } from '../support/errors.ts';
import { isLoopback } from '../support/ip.ts';
import { withDeadline } from '../support/waiting.ts';

/** How far an attempt to log in got. */
export type SshStage = 'silent' | 'refused' | 'no-handshake' | 'wrong-key' | 'login-refused';

export class SshFailure extends ProvisionError {
  constructor(
    readonly stage: SshStage,
    message: string,
  ) {
    super('guest-unreachable', message);
  }
}

export async function dial(
  host: string,
  port: number,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<Socket> {
  const socket = connect({ host, port, noDelay: true });
  try {
    await withDeadline(timeoutMs, signal, (deadline) => once(socket, 'connect', { signal: deadline }));
    return socket;
  } catch (error) {
    socket.destroy();
    signal.throwIfAborted();
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ECONNREFUSED') throw new SshFailure('refused', `refuses connections on port ${port}`);
    throw new SshFailure(
      'silent',
      `does not answer on port ${port}${code === 'ABORT_ERR' ? '' : ` (${code})`}`,
    );
  }
}

const IN_USE_TIMEOUT_MS = 500;

/** A refusal is an answer too, except on loopback, where the kernel refuses for every unused address. */
export async function isInUse(address: string, port: number, signal: AbortSignal): Promise<boolean> {
  try {
    (await dial(address, port, IN_USE_TIMEOUT_MS, signal)).destroy();
    return true;
  } catch (error) {
    if (!(error instanceof SshFailure)) throw error;
    return error.stage === 'refused' && !isLoopback(address);
  }
}
