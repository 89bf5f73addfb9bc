import type { createLogUpdate } from 'log-update';
import { formatDuration } from '../support/waiting.ts';
import type { Narrator } from './invocation.ts';

export interface Board {
  narrator(name: string): Narrator;
  finish(name: string, outcome: string, succeeded: boolean): void;
  close(): void;
}

/** Progress as lines that scroll, for logs and for short work. */
export function plainNarrator(name: string, debug: boolean): Narrator {
  return ({ level, message }) => {
    if (level !== 'debug' || debug)
      console.error(`${name ? `${name}: ` : ''}${level === 'warning' ? 'warning: ' : ''}${message}`);
  };
}

/** A live line for each machine on a terminal, plain lines elsewhere. */
export async function openBoard(names: readonly string[], debug: boolean): Promise<Board> {
  if (process.stderr.isTTY && process.env.TERM !== 'dumb' && !debug) {
    return new LiveBoard(
      names,
      (await import('log-update')).createLogUpdate(process.stderr, { showCursor: true }),
    );
  }
  return {
    narrator: (name) => plainNarrator(name, debug),
    finish: (name, outcome) => console.error(`${name}: ${outcome}`),
    close: () => {},
  };
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;

class LiveBoard implements Board {
  readonly #working = new Map<string, { message: string; since: number }>();
  readonly #waiting: Set<string>;
  readonly #nameWidth: number;
  readonly #timer = setInterval(() => this.#draw(), FRAME_MS);

  constructor(
    names: readonly string[],
    private readonly screen: ReturnType<typeof createLogUpdate>,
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
      if (level === 'warning') this.screen.persist(`! ${name}: ${message}`);
    };
  }

  finish(name: string, outcome: string, succeeded: boolean): void {
    this.screen.persist(this.#line(succeeded ? '✔' : '✖', name, outcome));
    this.#waiting.delete(name);
    this.#working.delete(name);
  }

  close(): void {
    clearInterval(this.#timer);
    this.screen.clear();
  }

  #draw(): void {
    const mark = SPINNER.charAt(Math.floor(Date.now() / FRAME_MS) % SPINNER.length);
    const lines = [...this.#working].map(([name, { message }]) => this.#line(mark, name, message));
    if (this.#waiting.size > 0) lines.push(`  ${this.#waiting.size} more waiting`);
    // A line that wrapped would make the display jump at every change.
    const width = (process.stderr.columns || 80) - 1;
    this.screen(
      lines.map((line) => (line.length > width ? `${line.slice(0, width - 1)}…` : line)).join('\n'),
    );
  }

  #line(mark: string, name: string, message: string): string {
    const seconds = Math.floor((Date.now() - (this.#working.get(name)?.since ?? Date.now())) / 1000);
    return `${mark} ${name.padEnd(this.#nameWidth)} ${formatDuration(seconds * 1000).padStart(4)}  ${message}`;
  }
}
