import { setTimeout } from 'node:timers/promises';

/** Waits without keeping the process alive; zero does not yield to timers at all. */
export async function sleep(ms: number, signal?: AbortSignal) {
  if (ms > 0) await setTimeout(ms, undefined, { signal, ref: false });
}

export const TIMED_OUT = Symbol('timed out');

/** Settles as `work` does, unless time runs out or the signal aborts first. The work itself goes on. */
export async function within<T>(ms: number, work: Promise<T>, signal?: AbortSignal) {
  const finished = new AbortController();
  const limit = setTimeout(Math.min(ms, 2 ** 31 - 1), TIMED_OUT, {
    ref: false,
    signal: signal ? AbortSignal.any([signal, finished.signal]) : finished.signal,
  }) as Promise<typeof TIMED_OUT>;
  try {
    return await Promise.race([work, limit]);
  } finally {
    finished.abort();
  }
}

export function deferred<T = void>() {
  let resolve!: (value: T) => void;
  const promise = new Promise<T>((settle) => (resolve = settle));
  return { promise, resolve };
}

export const epochSeconds = () => Math.floor(Date.now() / 1000);
