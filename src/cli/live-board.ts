// A line for each machine under way, redrawn in place.
import { createLogUpdate } from 'log-update';
import { formatDuration } from '../support/waiting.ts';
import type { Narrator } from './invocation.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;

/** A line that wrapped would make the display jump at every change. */
function fitted(text: string): string {
  const line = text.replaceAll('\n', ' ');
  const width = process.stderr.columns - 1;
  return line.length > width ? `${line.slice(0, width - 1)}…` : line;
}

export class LiveBoard {
  readonly #screen = createLogUpdate(process.stderr, { showCursor: true });
  readonly #working = new Map<string, { message: string; since: number }>();
  readonly #waiting: Set<string>;
  readonly #nameWidth: number;
  readonly #timer = setInterval(() => this.#draw(), FRAME_MS);

  constructor(
    names: readonly string[],
    private readonly signal: AbortSignal,
  ) {
    this.#waiting = new Set(names);
    this.#nameWidth = Math.max(...names.map((name) => name.length));
  }

  narrator(name: string): Narrator {
    const line = { message: 'Checking', since: Date.now() };
    this.#waiting.delete(name);
    this.#working.set(name, line);
    return ({ level, message }) => {
      if (level === 'info') line.message = message;
      if (level === 'warning') this.#screen.persist(`! ${name}: ${message}`);
    };
  }

  finish(name: string, outcome: string, { succeeded }: { succeeded: boolean }): void {
    this.#screen.persist(fitted(this.#line(succeeded ? '✔' : '✖', name, outcome)));
    this.#waiting.delete(name);
    this.#working.delete(name);
  }

  close(): void {
    clearInterval(this.#timer);
    this.#screen.clear();
  }

  #draw(): void {
    const mark = SPINNER.charAt(Math.floor(Date.now() / FRAME_MS) % SPINNER.length);
    // What scrolls off the top can no longer be erased.
    const room = Math.max(1, process.stderr.rows - 3);
    const shown = [...this.#working].slice(0, room);
    const lines = shown.map(([name, { message }]) => this.#line(mark, name, message));
    const others = this.#working.size - shown.length;
    const footer = [
      others > 0 && `${others} more under way`,
      this.signal.aborted
        ? 'Cleaning up; Ctrl-C again leaves at once'
        : this.#waiting.size > 0 && `${this.#waiting.size} waiting`,
    ].filter(Boolean);
    if (footer.length > 0) lines.push(`  ${footer.join(', ')}`);
    this.#screen(lines.map(fitted).join('\n'));
  }

  #line(mark: string, name: string, message: string): string {
    const seconds = Math.floor((Date.now() - (this.#working.get(name)?.since ?? Date.now())) / 1000);
    return `${mark} ${name.padEnd(this.#nameWidth)} ${formatDuration(seconds * 1000).padStart(5)}  ${message}`;
  }
}
