import { parseArgs } from 'node:util';
import { optionsFromEnvironment } from '../options/parse.ts';
import { helpWithDefault, OPTIONS, type Options } from '../options/table.ts';
import type { FlagDeclaration, FlagValues } from './rpc-server.ts';

const PREFIX = 'pve-';

/** Numbers are declared as text too: Rancher sends them so, and an integer flag cannot tell 0 from unset. */
export function declareFlags(): FlagDeclaration[] {
  return OPTIONS.map((option) => ({
    kind: option.kind ?? 'string',
    name: PREFIX + option.name,
    usage: helpWithDefault(option),
    envVar: option.envVar,
  }));
}

export function optionsFromFlags(values: FlagValues, environment: NodeJS.ProcessEnv): Options {
  const fromEnvironment = optionsFromEnvironment(environment);
  return Object.fromEntries(
    OPTIONS.map(({ name, envVar, kind }) => {
      const value = values[PREFIX + name];
      if (kind !== 'list') return [name, value];
      // Clients drop a list that only the environment gives. Beside a flag they keep it, but cut at its commas.
      const cut = environment[envVar]?.split(',').map((item) => item.trim()) ?? [];
      const items = Array.isArray(value) ? value : [];
      const typed = cut.every((item, index) => items[index]?.trim() === item)
        ? items.slice(cut.length)
        : items;
      return [name, typed.length > 0 ? typed : fromEnvironment[name]];
    }),
  );
}

/** `rancher-machine rm --update-config` never sends its flags; the plugin has only its arguments and environment. */
export function optionsOfInvocation(args: string[], environment: NodeJS.ProcessEnv): Options {
  const scalars = OPTIONS.filter(({ kind }) => kind !== 'list');
  const { values } = parseArgs({
    args,
    strict: false,
    options: Object.fromEntries(
      scalars.map(({ name, kind }) => [PREFIX + name, { type: kind ? 'boolean' : 'string' }] as const),
    ),
  });
  const typed = scalars.map(({ name }) => [name, values[PREFIX + name]]).filter(([, value]) => value);
  return { ...optionsFromEnvironment(environment), ...Object.fromEntries(typed) };
}
