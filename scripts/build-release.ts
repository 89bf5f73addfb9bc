// Writes dist/release: for each architecture a self-contained executable and its archive, and SHA256SUMS.
import { execFileSync } from 'node:child_process';
import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'tsup';
import { notice, NOTICES_FILE } from './bundle/notices.ts';
import { bundleOptions, IMPORT_AS_REQUIRE } from './bundle/options.ts';
import { type Architecture, NODE_VERSION, RUNTIMES, unpackRuntime } from './release/node-runtime.ts';
import { writeExecutable } from './release/single-executable.ts';

// Rancher names a driver after the archive member, so the member carries no version or architecture.
const EXECUTABLE = 'docker-machine-driver-pve';
const RELEASE = 'dist/release';

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
const architectures = Object.keys(RUNTIMES) as Architecture[];
const hostArchitecture = architectures.find((name) => RUNTIMES[name].nodeArch === process.arch);
if (process.platform !== 'linux' || !hostArchitecture) {
  throw new Error(`The release is built on Linux, on ${architectures.join(' or ')}`);
}

mkdirSync('.cache', { recursive: true });
const work = mkdtempSync(resolve('.cache/release-'));
const staged = join(work, 'release');
process.once('exit', () => rmSync(work, { recursive: true, force: true }));

await build({
  ...bundleOptions(work),
  config: false,
  format: 'cjs',
  entry: ['src/executable.ts'],
  // An executable decodes its whole script at every start. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  esbuildOptions(options) {
    options.lineLimit = 200;
    options.legalComments = 'none';
    options.supported = IMPORT_AS_REQUIRE;
  },
});
const host = unpackRuntime(hostArchitecture, work);

const artifacts: string[] = [];
for (const architecture of architectures) {
  const runtime = architecture === hostArchitecture ? host : unpackRuntime(architecture, work);
  const platform = `linux-${architecture}`;
  const directory = join(staged, platform);
  mkdirSync(directory, { recursive: true });
  const bundle = join(work, 'executable.cjs');
  await writeExecutable(join(directory, EXECUTABLE), {
    bundle,
    hostNode: host.node,
    targetNode: runtime.node,
  });
  copyFileSync('LICENSE', join(directory, 'LICENSE'));
  const notices = [
    readFileSync(join(work, NOTICES_FILE), 'utf8'),
    notice(`Node.js ${NODE_VERSION}`, runtime.licence),
  ];
  writeFileSync(join(directory, NOTICES_FILE), notices.join('\n'));

  const archive = `${EXECUTABLE}-${version}-${platform}.tar.gz`;
  const members = [EXECUTABLE, 'LICENSE', NOTICES_FILE];
  execFileSync('tar', ['-czf', archive, '--owner=0', '--group=0', '-C', platform, ...members], {
    cwd: staged,
  });
  artifacts.push(archive, join(platform, EXECUTABLE));
}

const sums = execFileSync('sha256sum', artifacts, { cwd: staged });
writeFileSync(join(staged, 'SHA256SUMS'), sums);
rmSync(RELEASE, { recursive: true, force: true });
mkdirSync('dist', { recursive: true });
renameSync(staged, RELEASE);
process.stdout.write(`Wrote ${RELEASE}:\n${sums}`);
