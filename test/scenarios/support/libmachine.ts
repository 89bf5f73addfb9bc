// Rancher's libmachine driving the release executable, which needs no Node.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { clientEnvironment } from '../../support/go-client.ts';
import { BOOT } from './machines.ts';
import { run } from './programs.ts';
import { expectNoTrace } from './proxmox.ts';
import { extras, scratchDirectory, siteEnvironment, uniqueName } from './site.ts';

const PLATFORM = `linux-${process.arch === 'x64' ? 'amd64' : process.arch}`;
const EXECUTABLE = join(import.meta.dirname, '../../../dist/release', PLATFORM, 'docker-machine-driver-pve');

/** A machine name and a store for it. What the test leaves in the store is removed. */
export function libmachine(label: string) {
  const name = uniqueName(label);
  const scratch = scratchDirectory();
  const store = join(scratch, 'store');
  const directory = join(store, 'machines', name);
  /** The jobs' environment, which is how Rancher passes credentials. */
  const environment = { ...siteEnvironment };
  const processEnvironment = () => clientEnvironment(environment, EXECUTABLE);
  const client = (...args: string[]) =>
    run(extras.goClient!, ['-store', store, ...args], processEnvironment());

  const config = () => readFileSync(join(directory, 'config.json'), 'utf8');

  async function remove() {
    const [id] = /\b[0-9a-f]{32}\b/.exec(config())!;
    await client('rm', name);
    await expectNoTrace({ name, id });
  }
  onTestFinished(async () => {
    if (existsSync(join(directory, 'config.json'))) await remove();
  });

  function createArguments(installScript: string) {
    const path = join(scratch, 'install.sh');
    writeFileSync(path, `#!/bin/sh\n${installScript}\n`);
    return ['-install-script', path, 'create', name];
  }

  /** Rancher keeps the directory in a Secret, without disk images, and unpacks it in each job's new pod. */
  async function moveToNewPod(...alsoLost: string[]) {
    const archive = join(scratch, 'secret.tgz');
    const lost = ['*.iso', '*.img', '*.vmdk', '*.tar.gz', ...alsoLost].map(
      (pattern) => `--exclude=${pattern}`,
    );
    await run('tar', ['-czf', archive, ...lost, '-C', scratch, 'store']);
    rmSync(store, { recursive: true });
    await run('tar', ['-xzf', archive, '-C', scratch]);
  }

  /** Kills client and plugin together, as the end of a pod does, once the log shows `words`. */
  async function killCreateAt(words: string) {
    const job = spawn(extras.goClient!, ['-store', store, ...createArguments('true')], {
      env: processEnvironment(),
      detached: true,
    });
    const ended = once(job, 'close');
    let log = '';
    job.stderr.on('data', (text) => (log += text));
    await vi.waitUntil(() => log.includes(words) || job.exitCode !== null, { ...BOOT, interval: 10 });
    if (job.exitCode !== null) throw new Error(`The create ended by itself:\n${log}`);
    process.kill(-job.pid!, 'SIGKILL');
    await ended;
  }

  return {
    name,
    store,
    environment,
    client,
    remove,
    moveToNewPod,
    killCreateAt,
    createWith: (installScript: string) => client(...createArguments(installScript)),
    inspect: async () => JSON.parse(await client('inspect', name)),
  };
}
