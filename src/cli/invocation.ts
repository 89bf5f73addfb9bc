// What a command was called with: its flags, its config file and the environment.
import { resolve } from 'node:path';
import { Option, type Command } from 'commander';
import type { Context } from '../machine/machine.ts';
import { optionsFromEnvironment } from '../options/parse.ts';
import { pickOptions } from '../options/stored.ts';
import { helpWithDefault, OPTIONS, TRUST_OPTIONS, type NamedOption, type Options } from '../options/table.ts';
import type { Group } from './config-file.ts';

export interface Invocation {
  /** Flags over the group's options, over the file's shared ones, over the environment. */
  optionsFor(group?: string): Options;
  groups: Group[];
  /** Absolute. */
  configFile?: string;
  json: boolean;
  debug: boolean;
  signal: AbortSignal;
}

export interface Subcommand {
  declare(program: Command): Command;
  /** Returns the exit code. */
  run(command: Command, invocation: Invocation): Promise<number>;
}

export type Narrator = NonNullable<Context['onProgress']>;

/** The options that matter to a machine that exists. */
export function reachesMachines({ group, stored }: NamedOption): boolean {
  return Boolean(stored) && !['Guest', 'Network'].includes(group);
}

export function addOptionFlags(
  command: Command,
  wanted: (option: NamedOption) => boolean,
  help: (option: NamedOption) => string = helpWithDefault,
): Command {
  command.option('--config <file>', 'YAML file of options and groups of machines');
  command.option('--debug', 'Also show each API request');
  for (const option of OPTIONS.filter(wanted)) {
    const flag = new Option(`--${option.name}${option.kind === 'bool' ? '' : ' <value>'}`, help(option));
    if (option.kind === 'list') flag.argParser((item: string, items: string[] = []) => [...items, item]);
    command.addOption(flag.helpGroup(`${option.group}:`));
    if (option.kind === 'bool') command.addOption(new Option(`--no-${option.name}`).hideHelp());
  }
  return command;
}

export async function invocationOf(command: Command, signal: AbortSignal): Promise<Invocation> {
  const flags = command.opts();
  const { shared = {}, groups = [] } = flags.config
    ? (await import('./config-file.ts')).readConfigFile(flags.config)
    : {};
  const typed = Object.fromEntries(OPTIONS.map(({ name, field }) => [name, flags[field]]));
  return {
    optionsFor: (group) =>
      layered(
        optionsFromEnvironment(process.env),
        shared,
        groups.find(({ name }) => name === group)?.options ?? {},
        typed,
      ),
    groups,
    configFile: flags.config && resolve(flags.config),
    json: Boolean(flags.json),
    debug: Boolean(flags.debug),
    signal,
  };
}

function layered(...layers: Options[]): Options {
  return layers.reduce<Options>((below, layer) => {
    const given = pickOptions(layer, () => true);
    // A token outranks a password, and a pin a CA, but not one that was given more specifically.
    const overruled = [
      ...(given.username && !given['token-id'] ? ['token-id', 'token-secret'] : []),
      ...(given['ca-cert'] || given['tls-fingerprint'] ? TRUST_OPTIONS : []),
    ];
    return { ...pickOptions(below, ({ name }) => !overruled.includes(name)), ...given };
  }, {});
}
