import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const NODE_VERSION = '24.24.0';

/** Node's Linux builds as published on npm, by the names that Go and Rancher give the architectures. */
export const RUNTIMES = {
  amd64: {
    nodeArch: 'x64',
    integrity:
      'sha512-xYN4A7XAcYxmqIBttSk7fqc+bJzsZoID7vOkRt0Q15P21Sjc9NdoOQWk94YYs8LQNaCUhN7P0Kz0quC7Q6+/TA==',
  },
  arm64: {
    nodeArch: 'arm64',
    integrity:
      'sha512-pxQg6NSyNSbDkc/kp1M+AiVWL5piml+GwA7qVlho/cwdJ/7EHbxWGlyM4rnaDtsSN6opRIRQb3mt0tzoslDotQ==',
  },
};

export type Architecture = keyof typeof RUNTIMES;

const DOWNLOADS = resolve('.cache/node');

/** Downloads a runtime unless it is cached, checks it, and unpacks it under `workDirectory`. */
export function unpackRuntime(
  architecture: Architecture,
  workDirectory: string,
): { node: string; licence: string } {
  const { nodeArch, integrity } = RUNTIMES[architecture];
  const name = `node-linux-${nodeArch}`;
  const tarball = join(DOWNLOADS, `${name}-${NODE_VERSION}.tgz`);
  if (!existsSync(tarball)) {
    mkdirSync(DOWNLOADS, { recursive: true });
    execFileSync('npm', ['pack', '--loglevel=error', `${name}@${NODE_VERSION}`], { cwd: DOWNLOADS });
  }
  if (`sha512-${createHash('sha512').update(readFileSync(tarball)).digest('base64')}` !== integrity) {
    throw new Error(`${tarball} does not match its pinned checksum; delete it to download it again`);
  }
  const directory = join(workDirectory, name);
  mkdirSync(directory);
  execFileSync('tar', ['-xzf', tarball, '--strip-components=1', 'package/bin/node', 'package/LICENSE'], {
    cwd: directory,
  });
  return { node: join(directory, 'bin/node'), licence: readFileSync(join(directory, 'LICENSE'), 'utf8') };
}
