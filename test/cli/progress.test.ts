import { stripVTControlCharacters } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { Invocation } from '../../src/cli/invocation.ts';
import { openBoard } from '../../src/cli/progress.ts';
import { pretend } from './shell.ts';

async function boardOnTerminal(names: string[], size: { columns: number; rows: number }) {
  const frames: string[] = [];
  const interruption = new AbortController();
  pretend(process.stderr, {
    isTTY: true,
    ...size,
    write: (text: string) => frames.push(stripVTControlCharacters(text)),
  });
  vi.stubEnv('TERM', 'xterm').useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  const board = await openBoard(names, { signal: interruption.signal } as Invocation);
  onTestFinished(() => {
    board.close();
    vi.unstubAllEnvs().useRealTimers();
  });
  /** What has been written since the last look. */
  const drawn = () => {
    vi.advanceTimersToNextTimer();
    return frames.splice(0).join('').trimEnd().split('\n');
  };
  return { board, drawn, interruption };
}

test('each machine under way has a line, which gives way to its outcome', async () => {
  const { board, drawn, interruption } = await boardOnTerminal(['db', 'web-1', 'web-2'], {
    columns: 80,
    rows: 24,
  });
  board.narrator('db')({ level: 'info', message: 'Starting the VM' });
  board.narrator('web-1');

  expect(drawn()).toEqual([
    expect.stringMatching(/^. db +\d+s {2}Starting the VM$/),
    expect.stringMatching(/^. web-1 +\d+s {2}Checking$/),
    '  1 waiting',
  ]);
  board.finish('db', 'Ready', { succeeded: true });
  interruption.abort();
  expect(drawn()).toEqual([
    expect.stringMatching(/^✔ db .* Ready$/),
    expect.stringContaining('web-1'),
    '  Cleaning up; Ctrl-C again leaves at once',
  ]);
});

test('it stays within a small terminal', async () => {
  const names = Array.from({ length: 30 }, (_, index) => `web-${index}`);
  const { board, drawn } = await boardOnTerminal(names, { columns: 30, rows: 10 });
  for (const name of names) board.narrator(name)({ level: 'info', message: 'a long\nmessage '.repeat(9) });
  const lines = drawn();

  expect(lines).toHaveLength(8);
  expect(lines.at(-1)).toBe('  23 more under way');
  expect(lines.filter((line) => line.length >= 30)).toEqual([]);
});
