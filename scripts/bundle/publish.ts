import { mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';

const ENTRY_FILES = ['main.cjs', 'index.cjs'];
// A process that started before a rebuild may still ask for the earlier build's chunks.
const KEEP_OLD_CHUNKS_MS = 60 * 60 * 1000;

/** Moves a build into `dist` file by file, entries last, so that `dist` can be run at every moment. */
export function publish(staging: string, dist: string): void {
  const built = readdirSync(staging);
  mkdirSync(dist, { recursive: true });
  const isPacking = ['pack', 'publish'].includes(process.env.npm_command ?? '');
  for (const file of [...built.filter((name) => !ENTRY_FILES.includes(name)), ...ENTRY_FILES]) {
    renameSync(join(staging, file), join(dist, file));
  }
  const oldChunks = readdirSync(dist).filter((file) => file.endsWith('.cjs') && !built.includes(file));
  for (const path of oldChunks.map((file) => join(dist, file))) {
    const builtAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (isPacking || Date.now() - builtAt > KEEP_OLD_CHUNKS_MS) rmSync(path, { force: true });
  }
}
