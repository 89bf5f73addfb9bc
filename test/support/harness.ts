// What most tests need around the simulator. Everything made here is cleaned up when the test ends.
//
//   const pve = await simulate({ version: 8 });
//   const noLitter = watchForLitter(pve);
//   const { machine } = await create(pve, 'web-1', { memory: '2G' });
//   await machine.remove();
//   await noLitter();
import { AsyncLocalStorage } from 'node:async_hooks';
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { aroundEach, describe, expect, onTestFinished } from 'vitest';
import { createMachine } from '../../src/index.ts';
import type { CreateContext, Options, Progress, ProvisionError } from '../../src/index.ts';
import { optionsFromEnvironment } from '../../src/options/parse.ts';
import { startSimulator, type Simulator, type SimulatorOptions } from '../simulator/index.ts';

export const CLI_BINARY = fileURLToPath(new URL('../../bin/pve-provision', import.meta.url));

// vitest's own onTestFinished cannot tell concurrent tests apart.
const cleanUps = new AsyncLocalStorage<(() => unknown)[]>();

export function atEnd(cleanUp: () => unknown) {
  const scope = cleanUps.getStore();
  if (scope) scope.unshift(cleanUp);
  else onTestFinished(async () => void (await cleanUp()));
}

/** Lets the harness be used outside a test, or in a concurrent one. */
export async function withCleanUp<T>(work: () => Promise<T>) {
  const scope: (() => unknown)[] = [];
  try {
    return await cleanUps.run(scope, work);
  } finally {
    for (const cleanUp of scope) await cleanUp();
  }
}

/** A suite whose tests overlap, as they mostly wait. They must not change the environment or the clock. */
export function concurrently(name: string, declareTests: () => void) {
  describe.concurrent(name, () => {
    aroundEach((runTest) => withCleanUp(runTest));
    declareTests();
  });
}

export async function simulate(options?: SimulatorOptions) {
  const pve = await startSimulator(options);
  atEnd(() => pve.close());
  return pve;
}

export function temporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'pve-test-'));
  atEnd(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** The simulator's `env` as library options. Undefined in `overrides` unsets one. */
export function optionsFor(pve: Simulator, overrides: Options = {}): Options {
  return { ...optionsFromEnvironment(pve.env), timeout: 40, ...overrides };
}

/** Creates a machine through the library, in this process. */
export async function create(
  pve: Simulator,
  name = 'web-1',
  overrides: Options = {},
  context: Partial<CreateContext> = {},
) {
  const progress: Progress[] = [];
  const { directory = join(temporaryDirectory(), name), signal, onProgress } = context;
  const machine = await createMachine(name, optionsFor(pve, overrides), {
    directory,
    signal,
    onProgress(event) {
      progress.push(event);
      onProgress?.(event);
    },
  });
  return { machine, vm: pve.vm(machine.record.vmid!), directory, progress };
}

/** The error that the work must end in. */
export function failureOf(work: Promise<unknown>): Promise<ProvisionError> {
  return work.then(
    () => expect.unreachable('it should have failed'),
    (error) => error,
  );
}

/** Returns a check that every VM and volume is again as it is now, and that there is no other. */
export function watchForLitter(pve: Simulator) {
  const before = pve.snapshot();
  return async () => {
    await pve.tasksFinished();
    expect(pve.snapshot()).toEqual(before);
  };
}

/** The requests that could have changed something, as lines. */
export function writesTo(pve: Simulator) {
  return pve
    .requestsTo(({ method, path }) => method !== 'GET' && path !== '/access/ticket')
    .map(({ line }) => line);
}

interface Outcome {
  code: number | null;
  signal: string | null;
  stdout: string;
  stderr: string;
}

/** Starts a program with `env` and PATH alone. Await the result, or use its `child` first. */
export function run(binary: string, args: string[], env: NodeJS.ProcessEnv = {}, cwd?: string) {
  const child = spawn(binary, args, {
    env: { PATH: process.env.PATH, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    cwd,
  });
  atEnd(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const outcome = new Promise<Outcome>((resolve, reject) =>
    child.once('error', reject).once('close', (code, signal) => resolve({ code, signal, ...output })),
  );
  return Object.assign(outcome, { child });
}

/** The built `pve-provision` with a home of its own, which is also its working directory. */
export function cliWith(env: NodeJS.ProcessEnv = {}) {
  const home = temporaryDirectory();
  const cli = (args: string[], moreEnv: NodeJS.ProcessEnv = {}) =>
    run(CLI_BINARY, args, { HOME: home, ...env, ...moreEnv }, home);
  const directoryOf = (name: string) => join(home, '.local/state/pve-provision/machines', name);
  return Object.assign(cli, { home, directoryOf });
}
