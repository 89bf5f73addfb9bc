import { badInput, listProblems, messageOf } from '../support/errors.ts';
import { isInline, LARGEST_VALUE_BYTES } from './file-values.ts';
import { conflicts, missingConnection, missingTemplate, type OptionProblem } from './rules.ts';
import { OPTIONS, type NamedOption, type OptionName, type Options, type Settings } from './table.ts';
import { MOST_ITEMS } from './values.ts';

/** Only a file's content has reason to be longer. */
const LONGEST_PLAIN_VALUE = 8192;

/** What an option was given, as texts: one for each item of a repeatable option, else at most one. */
export function givenTexts(option: NamedOption, given: Options[OptionName]): string[] {
  const texts = [given ?? []]
    .flat()
    .map(String)
    .filter((text) => text.trim())
    // A password's spaces may be part of it, and a file's last line end is part of the file.
    .map((text) => (option.name === 'password' || (option.file && isInline(text)) ? text : text.trim()));
  return option.kind === 'list' || texts.length < 2 ? texts : [texts.join(',')];
}

/** Every option parsed on its own, with a problem for each bad value. */
export function parseEach(options: Options): { settings: Settings; problems: OptionProblem[] } {
  const problems: OptionProblem[] = Object.keys(options)
    .filter((name) => !OPTIONS.some((option) => option.name === name))
    .map((name) => ({ option: name, message: 'there is no such option' }));

  const parseOne = (option: NamedOption, text: string): unknown => {
    try {
      if (text.length > LARGEST_VALUE_BYTES) throw new Error('the value is larger than the limit of 1 MiB');
      if (!option.file && text.length > LONGEST_PLAIN_VALUE) {
        throw new Error(`the value is longer than the limit of ${LONGEST_PLAIN_VALUE} characters`);
      }
      return option.parse(text);
    } catch (error) {
      problems.push({ option: option.name, message: messageOf(error) + received(option, text) });
      return undefined;
    }
  };
  const parseOption = (option: NamedOption): unknown => {
    const texts = givenTexts(option, options[option.name]);
    if (texts.length > MOST_ITEMS) {
      problems.push({ option: option.name, message: `at most ${MOST_ITEMS} values` });
    }
    const values = texts.slice(0, MOST_ITEMS).map((text) => parseOne(option, text));
    if (option.kind === 'list') return values.filter((item) => item !== undefined);
    return values[0] ?? (option.default === undefined ? undefined : option.parse(option.default));
  };

  const settings = Object.fromEntries(
    OPTIONS.map((option) => [option.field, parseOption(option)]),
  ) as Settings;
  return { settings, problems };
}

/** Secrets get pasted into the wrong field, so connection values, contents and free settings are not repeated. */
function received(option: NamedOption, text: string): string {
  const isPath = option.file && !option.secret && !isInline(text);
  const mayBeSecret = option.group === 'Connection' || option.file || option.name === 'vm-config';
  return isPath || !mayBeSecret ? ` (got ${JSON.stringify(text.slice(0, 120))})` : '';
}

/** `diagnose` checks what `create` does, but can do without a template. */
export type Purpose = 'connect' | 'diagnose' | 'create';

/** All that is wrong with the options for a purpose, without any request. */
export function checkOptions(
  options: Options,
  purpose: Purpose,
): { settings: Settings; problems: OptionProblem[] } {
  const { settings, problems } = parseEach(options);
  const further = [
    ...missingConnection(settings),
    ...(purpose === 'create' ? missingTemplate(settings) : []),
    ...(purpose === 'connect' ? [] : conflicts(settings)),
  ];
  // A value that failed to parse looks unset, which would be reported a second time.
  const isNew = (problem: OptionProblem): boolean =>
    !problems.some(({ option }) => option === problem.option || option === problem.partner);
  return { settings, problems: [...problems, ...further.filter(isNew)] };
}

export function parseOptions(options: Options, purpose: Purpose): Settings {
  const { settings, problems } = checkOptions(options, purpose);
  if (problems.length > 0) {
    throw badInput(listProblems(problems.map(({ option, message }) => `${option}: ${message}`)));
  }
  return settings;
}

/** `PVE_*` variables. Items of a repeatable option are separated by semicolons or line ends, as they hold commas. */
export function optionsFromEnvironment(environment: NodeJS.ProcessEnv): Options {
  return Object.fromEntries(
    OPTIONS.flatMap(({ name, envVar, kind, file }) => {
      const text = environment[envVar];
      if (!text?.trim()) return [];
      // A file with comments is one item: a comment alone would be a file without content.
      if (file && /^[ \t]*#/m.test(text)) return [[name, text]];
      // Proxmox's own values hold semicolons too (boot=order=scsi0;net0), but never before a key.
      const separator = name === 'vm-config' ? /\n|;(?=\s*[\w-]+=)/ : /[\n;]/;
      return [[name, kind === 'list' ? text.split(separator) : text]];
    }),
  );
}
