import { absolutePath, isInline } from './file-values.ts';
import { givenTexts } from './parse.ts';
import { OPTIONS, type NamedOption, type Options, type Settings } from './table.ts';

export function pickOptions(options: Options, wanted: (option: NamedOption) => unknown): Options {
  return Object.fromEntries(
    OPTIONS.filter((option) => wanted(option) && givenTexts(option, options[option.name]).length > 0).map(
      ({ name }) => [name, options[name]],
    ),
  );
}

/** The options that outlive a create, in a form that means the same from any directory and on another day. */
export function optionsToStore(options: Options, settings: Settings): Options {
  const stored = pickOptions(options, (option) => option.stored);
  if (settings.caCert) stored['ca-cert'] = settings.caCert;
  if (settings.leaseFile.length > 0) stored['lease-file'] = settings.leaseFile;
  const key = stored['node-ssh-key'];
  if (typeof key === 'string' && !isInline(key)) stored['node-ssh-key'] = absolutePath(key.trim());
  return stored;
}

/** The path of a key is no secret. */
export function withoutSecrets(options: Options): Options {
  return pickOptions(
    options,
    ({ name, secret, file }) => !secret || (file && !isInline(String(options[name]))),
  );
}

export function secretsOf(settings: Settings): (string | undefined)[] {
  return OPTIONS.filter((option) => option.secret).map(
    (option) => settings[option.field as keyof Settings] as string | undefined,
  );
}
