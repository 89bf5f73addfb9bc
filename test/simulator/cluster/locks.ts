import { fail } from '../errors.ts';
import { deferred, TIMED_OUT, within } from '../waiting.ts';
import type { Task } from './tasks.ts';

interface LockRequest {
  name: string;
  wait: number;
  /** The error when the wait runs out. */
  timeout: string;
  task?: Task;
}

/** Named exclusive locks, granted in order of asking. */
export class Locks {
  #lastInLine = new Map<string, Promise<unknown>>();

  async hold<T>({ name, wait, timeout, task }: LockRequest, work: () => T | Promise<T>) {
    const ahead = this.#lastInLine.get(name);
    const released = deferred();
    const turn = Promise.all([ahead, released.promise]).then(() => {
      if (this.#lastInLine.get(name) === turn) this.#lastInLine.delete(name);
    });
    this.#lastInLine.set(name, turn);
    try {
      if (ahead) {
        task?.log.push('trying to acquire lock...');
        if ((await within(wait, ahead, task?.signal)) === TIMED_OUT) fail(timeout);
        task?.log.push(' OK');
      }
      return await work();
    } finally {
      released.resolve();
    }
  }
}
