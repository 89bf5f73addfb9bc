import pRetry from 'p-retry';
import { hasCode, messageOf } from '../support/errors.ts';
import { causedBy, ProxmoxError, type Cause } from './errors.ts';

export interface RetryPolicy {
  /** Causes that others' work brings about, and that end with it: retried until the deadline. */
  patiently?: Cause[];
  /** Causes that may never end: retried `retries` times. */
  briefly?: Cause[];
  retries?: number;
  longestPauseMs?: number;
}

/** With the pauses below this spans about fifteen seconds, enough for Proxmox's services to restart. */
const BRIEF_RETRIES = 9;

/** Repeats `attempt` with growing, jittered pauses. At the deadline it reports what kept failing. */
export async function retry<T>(
  signal: AbortSignal,
  policy: RetryPolicy,
  attempt: () => Promise<T>,
): Promise<T> {
  const { patiently = [], briefly = [], retries = BRIEF_RETRIES, longestPauseMs = 3000 } = policy;
  let lastFailure: ProxmoxError | undefined;
  let briefFailures = 0;
  try {
    return await pRetry(attempt, {
      signal,
      retries: Infinity,
      minTimeout: 50,
      maxTimeout: longestPauseMs,
      randomize: true,
      shouldRetry: ({ error }) => {
        if (!causedBy(error, ...patiently, ...briefly)) return false;
        lastFailure = error;
        return patiently.includes(error.kind) || ++briefFailures <= retries;
      },
    });
  } catch (error) {
    if (!lastFailure || !hasCode(error, 'timeout')) throw error;
    throw new ProxmoxError(
      lastFailure.kind,
      `${messageOf(error)}; the last failure: ${lastFailure.message}`,
      lastFailure.evidence,
    );
  }
}
