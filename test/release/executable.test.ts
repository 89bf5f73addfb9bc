import { chmodSync, chownSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { CHECKOUT, expectCliToCreate, expectPluginToCreate, run, scratchDirectory } from './scenarios.ts';

const NAME = 'docker-machine-driver-pve';
const RELEASE = join(CHECKOUT, 'dist/release');
const AMD64 = join(RELEASE, 'linux-amd64', NAME);
const ARM64 = join(RELEASE, 'linux-arm64', NAME);
const { version } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));

const GLIBC = ['ld-linux-x86-64.so.2', 'libc.so.6', 'libdl.so.2', 'libm.so.6', 'libpthread.so.0'];
const LIBRARIES_IN_RANCHER = [...GLIBC, 'libstdc++.so.6', 'libgcc_s.so.1'];
const HOME_IN_JAIL = '/home/machine';

/** The command that runs the executable as Rancher's job user, with no /proc and no other program. Needs root. */
async function jailedCommand() {
  const jail = scratchDirectory();
  chmodSync(jail, 0o755);
  const needed = (await run('ldd', [AMD64])).stdout.match(/\/\S+/g);
  for (const library of needed.filter((path) => LIBRARIES_IN_RANCHER.includes(basename(path)))) {
    cpSync(library, join(jail, library), { dereference: true });
  }
  cpSync(AMD64, join(jail, NAME));
  mkdirSync(join(jail, HOME_IN_JAIL), { recursive: true });
  chownSync(join(jail, HOME_IN_JAIL), 1000, 1000);
  return ['chroot', '--userspec=1000:1000', jail, `/${NAME}`];
}

describe('the executable creates a machine', () => {
  it('as UID 1000 in a chroot that holds only glibc, libstdc++ and libgcc_s', async () => {
    const command = await jailedCommand();
    await expectPluginToCreate(command, HOME_IN_JAIL);
    await expectCliToCreate([...command, 'pve-provision'], HOME_IN_JAIL);
  });

  it('on a kvm64 processor', () => expectPluginToCreate(['qemu-x86_64', '-cpu', 'kvm64', AMD64]));

  it('on arm64', () => expectPluginToCreate(['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu', ARM64]));

  it('as pve-provision when it is run under that name', async () => {
    const link = join(scratchDirectory(), 'pve-provision');
    symlinkSync(AMD64, link);
    await expectCliToCreate([link]);
  });

  it('as a plugin whatever arguments its client passes on', () =>
    expectPluginToCreate([AMD64, 'pve-provision', '--help']));
});

it('loads no code named in NODE_OPTIONS', async () => {
  const preload = join(scratchDirectory(), 'preload.cjs');
  writeFileSync(preload, 'console.log("preloaded")');
  const { stdout } = await run(AMD64, ['--version'], { env: { NODE_OPTIONS: `--require ${preload}` } });
  expect(stdout).toBe(`${version}\n`);
});

it.each(['linux-amd64', 'linux-arm64'])(
  'the %s archive holds the driver under its bare name',
  async (platform) => {
    const archive = `${NAME}-${version}-${platform}.tar.gz`;
    const unpacked = scratchDirectory();
    const { stdout } = await run('tar', ['-xvzf', archive, '-C', unpacked], { cwd: RELEASE });
    expect(stdout.trim().split('\n')).toEqual([NAME, 'LICENSE', 'THIRD-PARTY-NOTICES.txt']);
    await run('cmp', [join(unpacked, NAME), join(RELEASE, platform, NAME)]);

    const checked = (
      await run('sha256sum', ['--check', 'SHA256SUMS'], { cwd: RELEASE, env: { LC_ALL: 'C' } })
    ).stdout;
    expect(checked.split('\n')).toEqual(
      expect.arrayContaining([`${archive}: OK`, `${platform}/${NAME}: OK`]),
    );
  },
);
