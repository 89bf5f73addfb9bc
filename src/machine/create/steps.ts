import type { Report } from '../../support/progress.ts';
import { formatDuration } from '../../support/waiting.ts';

const STILL_WORKING_MS = 30_000;

/** Announces each step of a create, and remembers the latest for the report of a failure. */
export class Steps {
  constructor(
    private readonly report: Report,
    public current: string,
  ) {}

  run<T>(doing: string, work: () => Promise<T>): Promise<T> {
    const began = Date.now();
    this.current = doing;
    this.report('info', doing.charAt(0).toUpperCase() + doing.slice(1));
    const remind = (): void => this.report('info', `Still ${doing} (${formatDuration(Date.now() - began)})`);
    const reminder = setInterval(remind, STILL_WORKING_MS);
    return work().finally(() => clearInterval(reminder));
  }
}
