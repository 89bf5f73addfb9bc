import { join } from 'node:path';
import { expect, test } from 'vitest';
import { libmachine } from './support/libmachine.ts';
import { isInstalled, run } from './support/programs.ts';
import { extras } from './support/site.ts';

test.skipIf(!extras.goClient || !isInstalled('docker'))(
  'libmachine provisions Docker, which then answers over TLS',
  async () => {
    const { name, store, client, inspect } = libmachine('docker');

    await client('-docker', 'create', name);

    const docker = {
      PATH: process.env.PATH,
      DOCKER_HOST: (await inspect()).url,
      DOCKER_TLS_VERIFY: '1',
      DOCKER_CERT_PATH: join(store, 'machines', name),
    };
    expect(docker.DOCKER_HOST).toMatch(/^tcp:\/\/.*:2376$/);
    expect(await run('docker', ['version', '--format', '{{.Server.Os}}'], docker)).toBe('linux');
    expect(await run('docker', ['info', '--format', '{{.Name}}'], docker)).toBe(name);
  },
);
