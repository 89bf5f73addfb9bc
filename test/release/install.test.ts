import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import {
  CHECKOUT,
  expectCliToCreate,
  expectPluginToCreate,
  run,
  scratchDirectory,
  simulator,
} from './scenarios.ts';

const PACKAGE = 'docker-machine-driver-pve';

const SOURCES = {
  async 'npm pack'() {
    const directory = scratchDirectory();
    await run('npm', ['pack', '--pack-destination', directory], { cwd: CHECKOUT });
    return join(directory, readdirSync(directory)[0]);
  },
  // npm clones it, so this tests the last commit and not the working tree.
  'a git URL': () => `git+${pathToFileURL(CHECKOUT).href}`,
};

const LIBRARY_USER = `
import { createMachine, ProvisionError, type MachineState, type Options } from '${PACKAGE}';

// @ts-expect-error There is no such option.
export const mistyped: Options = { templte: 9000 };

createMachine('by-library', JSON.parse(process.argv[2]), { directory: process.argv[3] }).then(async (machine) => {
  const state: MachineState = await machine.state();
  console.log(state, ProvisionError.prototype instanceof Error);
  await machine.remove();
});
`;

it.each(Object.keys(SOURCES))('installed from %s, both commands and the library work', async (source) => {
  const project = scratchDirectory();
  writeFileSync(join(project, 'package.json'), '{}');
  await run('npm', ['install', '--no-audit', '--no-fund', await SOURCES[source]()], { cwd: project });

  const modules = join(project, 'node_modules');
  expect(readdirSync(modules).filter((name) => !name.startsWith('.'))).toEqual([PACKAGE]);
  const shipped = readdirSync(join(modules, PACKAGE), { recursive: true });
  expect(shipped).toEqual(expect.arrayContaining(['LICENSE', 'dist/THIRD-PARTY-NOTICES.txt']));
  expect(shipped.filter((path) => /^(test|dist\/release)/.test(path))).toEqual([]);

  await expectPluginToCreate([join(modules, '.bin', PACKAGE)]);
  await expectCliToCreate([join(modules, '.bin/pve-provision')]);
  await expectLibraryToCreate(project);
});

/** Compiles one program as an ES module and as CommonJS, against the shipped types, and runs both. */
async function expectLibraryToCreate(project: string) {
  for (const file of ['user.mts', 'user.cts']) writeFileSync(join(project, file), LIBRARY_USER);
  const compilerOptions = {
    strict: true,
    module: 'node16',
    typeRoots: [join(CHECKOUT, 'node_modules/@types')],
    types: ['node'],
  };
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  const compiled = await run(join(CHECKOUT, 'node_modules/.bin/tsc'), { cwd: project }).catch(
    (error) => error,
  );
  expect([compiled.stdout, compiled.code]).toEqual(['', undefined]);

  const pve = await simulator();
  const optionName = (variable) => variable.slice('PVE_'.length).toLowerCase().replaceAll('_', '-');
  const options = Object.fromEntries(
    Object.entries(pve.env).map(([name, value]) => [optionName(name), value]),
  );
  for (const program of ['user.mjs', 'user.cjs']) {
    const args = [program, JSON.stringify(options), scratchDirectory()];
    expect((await run(process.execPath, args, { cwd: project })).stdout).toBe('running true\n');
  }
}
