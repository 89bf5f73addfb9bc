import { execFileSync } from 'node:child_process';
import { buildGoClient } from '../../support/go-client.ts';

/** Builds libmachine and the release executable that it drives. The first time, this needs the network. */
export async function prepareClients() {
  execFileSync('npm', ['run', '--silent', 'build:release'], { stdio: ['ignore', 'ignore', 'inherit'] });
  process.env.TEST_GO_CLIENT = await buildGoClient();
}
