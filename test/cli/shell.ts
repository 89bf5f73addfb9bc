// Runs `pve-provision` inside the test's process, one command at a time, which spares starting Node for each.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { runCommand } from '../../src/cli/program.ts';
import type { SimulatorOptions } from '../simulator/index.ts';
import { CLI_BINARY, run, simulate, temporaryDirectory } from '../support/harness.ts';

type Environment = Record<string, string | undefined>;

function captureOutput() {
  const output = { stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).flatMap((name) => [
    vi.spyOn(process[name], 'write').mockImplementation((text) => Boolean((output[name] += text))),
    vi
      .spyOn(console, name === 'stdout' ? 'log' : 'error')
      .mockImplementation((text = '') => void (output[name] += `${text}\n`)),
  ]);
  return { output, stop: () => spies.forEach((spy) => spy.mockRestore()) };
}

/** A user's shell with these variables and an empty state directory. A line is split at its spaces. */
export function shellWith(env: Environment = {}) {
  const home = temporaryDirectory();
  const base = { ...env, XDG_STATE_HOME: join(home, 'state') };
  const cli = async (line: string, more: Environment = {}, signal = new AbortController().signal) => {
    for (const name of Object.keys(process.env)) if (name.startsWith('PVE_')) vi.stubEnv(name, undefined);
    for (const [name, value] of Object.entries({ ...base, ...more })) vi.stubEnv(name, value);
    const { output, stop } = captureOutput();
    try {
      const code = await runCommand(line.split(' ').filter(Boolean), '1.2.3', signal);
      return { code, ...output };
    } finally {
      stop();
      vi.unstubAllEnvs();
    }
  };
  const ok = async (line: string, more?: Environment) => {
    const result = await cli(line, more);
    expect(result.code, result.stderr + result.stdout).toBe(0);
    return result;
  };
  return Object.assign(cli, {
    home,
    /** Runs a command that must succeed. */
    ok,
    json: async (line: string, more?: Environment) => JSON.parse((await ok(`${line} --json`, more)).stdout),
    /** The built command as a process of its own, for signals. */
    spawn: (line: string) => run(CLI_BINARY, line.split(' '), base),
    directoryOf: (name: string) => join(home, 'state/pve-provision/machines', name),
    /** Saves a file in the home directory, and returns its path. */
    write(name: string, content: string | Buffer, mode?: number) {
      const path = join(home, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content, { mode });
      return path;
    },
  });
}

export async function simulatedShell(options?: SimulatorOptions) {
  const pve = await simulate(options);
  const machineNames = () =>
    pve
      .vms()
      .filter(({ config }) => !config.template)
      .map(({ config }) => config.name)
      .sort();
  return { pve, cli: shellWith({ ...pve.env, PVE_TIMEOUT: '40' }), machineNames };
}

/** Gives an object such as `process.stdin` these properties until the test ends. */
export function pretend(target: object, properties: object) {
  for (const [name, value] of Object.entries(properties)) {
    const before = Object.getOwnPropertyDescriptor(target, name);
    Object.defineProperty(target, name, { value, configurable: true });
    onTestFinished(() => {
      if (before) Object.defineProperty(target, name, before);
      else delete target[name];
    });
  }
}
