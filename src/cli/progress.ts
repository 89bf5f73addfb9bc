import type { Invocation, Narrator } from './invocation.ts';

export interface Board {
  narrator(name: string): Narrator;
  finish(name: string, outcome: string, result: { succeeded: boolean }): void;
  close(): void;
}

/** Progress as lines that scroll, for logs and for short work. */
export function plainNarrator(name: string, debug: boolean): Narrator {
  return ({ level, message }) => {
    if (level === 'debug' && !debug) return;
    const speaker = name ? `${name}: ` : '';
    console.error(`${speaker}${level === 'warning' ? 'warning: ' : ''}${message}`);
  };
}

/** A live line for each machine on a terminal, plain lines elsewhere. */
export async function openBoard(names: readonly string[], { debug, signal }: Invocation): Promise<Board> {
  // A terminal that was given no size, as in some containers, has no room to draw in.
  const { isTTY, rows, columns } = process.stderr;
  if (isTTY && rows > 0 && columns > 0 && process.env.TERM !== 'dumb' && !debug) {
    return new (await import('./live-board.ts')).LiveBoard(names, signal);
  }
  return {
    narrator: (name) => plainNarrator(name, debug),
    finish: (name, outcome) => console.error(`${name}: ${outcome}`),
    close: () => {},
  };
}
