import { ApiError, fail } from '../errors.ts';
import type { CloneStep, Fault } from '../faults.ts';
import { epochSeconds, sleep, within } from '../waiting.ts';

export interface TaskOrigin {
  node: string;
  type: string;
  id: string;
  /** A user or a token ID. */
  caller: string;
  fault?: Fault;
}

const hex = (value: number) => value.toString(16).toUpperCase().padStart(8, '0');

export function describeFailure(error: unknown) {
  if (error instanceof ApiError)
    return error.status === 500 ? error.message : `${error.status} ${error.message}`;
  return (error as Error).name === 'AbortError' ? 'received interrupt' : (error as Error).message;
}

export class Task {
  readonly origin: TaskOrigin;
  readonly pid: number;
  readonly pstart = Math.floor(performance.now() / 10);
  readonly starttime = epochSeconds();
  readonly upid: string;
  readonly log: string[] = [];
  readonly done: Promise<void>;
  /** Unset while the task runs. */
  exitstatus?: string;
  endtime?: number;
  #warnings = 0;
  #interrupt = new AbortController();

  constructor(origin: TaskOrigin, pid: number, delay: number, body: (task: Task) => unknown) {
    this.origin = origin;
    this.pid = pid;
    const times = [pid, this.pstart, this.starttime].map(hex);
    this.upid = ['UPID', origin.node, ...times, origin.type, origin.id, origin.caller, ''].join(':');
    this.done = this.#run(delay, body);
  }

  get signal() {
    return this.#interrupt.signal;
  }

  get failed() {
    return this.exitstatus !== undefined && !/^(OK|WARNINGS: \d+)$/.test(this.exitstatus);
  }

  interrupt() {
    this.#interrupt.abort();
  }

  warn(message: string) {
    this.#warnings += 1;
    this.log.push(`WARN: ${message}`);
  }

  /** Spends time. This is where a task is interrupted, or held by a fault. */
  async work(ms: number, step?: CloneStep) {
    const { fault } = this.origin;
    const hold = fault?.spec.holdTask;
    if (hold && (hold === true || hold === step)) await within(Infinity, fault.stall(), this.signal);
    await sleep(ms, this.signal);
  }

  async #run(delay: number, body: (task: Task) => unknown) {
    const { failTask, warnTask } = this.origin.fault?.spec ?? {};
    try {
      await sleep(delay, this.signal);
      if (failTask) fail(failTask);
      if (warnTask) this.warn(warnTask);
      await body(this);
      this.exitstatus = this.#warnings > 0 ? `WARNINGS: ${this.#warnings}` : 'OK';
      this.log.push(`TASK ${this.exitstatus}`);
    } catch (error) {
      this.exitstatus = describeFailure(error);
      this.log.push(`TASK ERROR: ${this.exitstatus}`);
    }
    this.endtime = epochSeconds();
  }
}
