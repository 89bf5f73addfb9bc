import { execFile, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';

export const isInstalled = (program: string) =>
  spawnSync('sh', ['-c', 'command -v "$0"', program]).status === 0;

/** Resolves to the program's trimmed output. The error of a failure holds what it wrote to stderr. */
export async function run(program: string, args: string[], env?: NodeJS.ProcessEnv) {
  const running = promisify(execFile)(program, args, { env });
  running.child.stdin?.end();
  return (await running).stdout.trim();
}
