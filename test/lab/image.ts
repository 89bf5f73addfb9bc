import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const RECIPE = join(import.meta.dirname, 'build-image.sh');

/** The directory of the guest image for a Debian release, built unless this very recipe was built before. */
export function ensureImage(suite: string): string {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'docker-machine-driver-pve');
  const recipeHash = createHash('sha256').update(readFileSync(RECIPE)).digest('hex').slice(0, 12);
  const image = join(cache, `lab-${suite}-${recipeHash}`);
  if (existsSync(image)) return image;

  mkdirSync(cache, { recursive: true });
  const unfinished = mkdtempSync(`${image}.`);
  try {
    // In a mount namespace of its own, a build that dies leaves nothing mounted.
    execFileSync('unshare', ['--mount', 'bash', RECIPE, suite, unfinished], { stdio: 'inherit' });
    renameSync(unfinished, image);
  } finally {
    rmSync(unfinished, { recursive: true, force: true });
  }
  return image;
}
