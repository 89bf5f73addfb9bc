import { execFile } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { PLUGIN_BINARY } from './plugin-client.ts';

const run = promisify(execFile);
const SOURCE = fileURLToPath(new URL('../go-client', import.meta.url));
const GO_CLIENT = fileURLToPath(new URL('../../.cache/go-client', import.meta.url));

/** Compiles test/go-client, whose main.go lists its commands, and returns the program's path. */
export async function buildGoClient() {
  await run('go', ['build', '-buildvcs=false', '-o', GO_CLIENT, '.'], { cwd: SOURCE });
  return GO_CLIENT;
}

/** The environment in which libmachine finds `binary` as its `pve` driver. Only PATH is inherited. */
export function clientEnvironment(env: NodeJS.ProcessEnv, binary = PLUGIN_BINARY) {
  return {
    ...env,
    PATH: dirname(binary) + delimiter + process.env.PATH,
    MACHINE_BUGSNAG_API_TOKEN: 'no-report',
  };
}
