import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { ProvisionError } from './errors.ts';

/**
 * Runs `work` with a signal that aborts at the deadline, with its parent, and when the work ends, so that
 * nothing it started keeps running.
 */
export async function withDeadline<T>(
  ms: number,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const follow = (): void => controller.abort(asProvisionError(parent?.reason));
  const expire = (): void =>
    controller.abort(new ProvisionError('timeout', `timed out after ${formatDuration(ms)}`));
  const timer = Number.isFinite(ms) ? setTimeout(expire, ms) : undefined;
  parent?.addEventListener('abort', follow);
  if (parent?.aborted) follow();
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener('abort', follow);
    controller.abort(asProvisionError(undefined));
  }
}

function asProvisionError(reason: unknown): ProvisionError {
  return reason instanceof ProvisionError ? reason : new ProvisionError('interrupted', 'interrupted');
}

/** Like a timer, but rejects with the signal's own reason. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await delay(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
}

/** Rejects as soon as the signal aborts, for work that cannot be cancelled itself. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener('abort', abort);
    if (signal.aborted) abort();
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

const SLOWEST_POLL_MS = 2000;

/**
 * Looks until there is an answer. Pauses grow with the time waited, so lateness stays a small share of it, and
 * with the time that a look takes, so a busy server is asked less.
 */
export async function poll<T>(
  signal: AbortSignal,
  look: () => Promise<T | undefined | false>,
  quickestMs: number = 20,
): Promise<T> {
  const began = Date.now();
  for (;;) {
    const asked = Date.now();
    const answer = await look();
    if (answer !== undefined && answer !== false) return answer;
    const pauseMs = Math.max(quickestMs, (Date.now() - began) / 4, (Date.now() - asked) * 2);
    await pause(Math.min(SLOWEST_POLL_MS, pauseMs), signal);
  }
}

/** Like Promise.all, but never leaves a write running behind a failure. */
export async function allFinished(work: readonly Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(work);
  await Promise.all(work);
}

export function formatDuration(ms: number): string {
  if (ms < 10_000) return `${Math.round(ms / 100) / 10}s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 120) return `${seconds}s`;
  return `${Math.floor(seconds / 60)}m${seconds % 60 ? `${seconds % 60}s` : ''}`;
}
