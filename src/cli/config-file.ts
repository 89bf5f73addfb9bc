// The `--config` file: shared options, and groups of machines with options of their own.
import { dirname, resolve } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { isMapping, parseYaml, type YamlFile, type YamlPath } from '../cloud-init/yaml-file.ts';
import { nameProblems } from '../machine/record.ts';
import { isInline, LARGEST_VALUE_BYTES } from '../options/file-values.ts';
import { parseEach } from '../options/parse.ts';
import { OPTIONS, type NamedOption, type Options } from '../options/table.ts';
import { badInput, listProblems, messageOf } from '../support/errors.ts';
import { readText } from '../support/files.ts';
import { machineCount, numberedNames, sortedNaturally } from './names.ts';

export interface Group {
  name: string;
  machines: string[];
  options: Options;
}

interface ConfigFile {
  shared: Options;
  groups: Group[];
}

const MOST_PROBLEMS = 100;
const GROUP_KEYS = ['count', 'names'];

export function readConfigFile(path: string): ConfigFile {
  let text: string;
  try {
    text = readText(path, LARGEST_VALUE_BYTES, { fatal: true });
  } catch (error) {
    throw badInput(`cannot read ${path}: ${messageOf(error)}`);
  }
  return new ConfigReader(parseYaml(text.replace(/\r\n?/g, '\n'), path, 'text'), dirname(path)).read();
}

/** `ssh-user`, `SSH_User` and `sshUser` are one key. */
function spelling(key: string): string {
  return key.toLowerCase().replace(/[-_\s]/g, '');
}

/** A list, or one line with commas, as for options that take several values. */
function listedNames(value: unknown): string[] {
  return [value]
    .flat()
    .flatMap((item) => String(item ?? '').split(/[,\s]+/))
    .filter(Boolean);
}

function unknownKeyProblem(key: string, known: string[]): string {
  if (GROUP_KEYS.includes(key)) return `${key} belongs in a group, under groups`;
  const shown = key.slice(0, 60);
  return `unknown key "${shown}"; did you mean "${closest(shown.toLowerCase(), known)}"?`;
}

class ConfigReader {
  readonly #problems: string[] = [];

  constructor(
    private readonly file: YamlFile,
    private readonly directory: string,
  ) {}

  read(): ConfigFile {
    const { options: shared, own } = this.#section(this.file.value, [], ['groups']);
    const { value, path = [] } = own.get('groups') ?? {};
    const groups = this.#entries(value, path).map(([name, body]) => this.#group(name, body, [...path, name]));
    const seen = new Set<string>();
    for (const { name, machines } of groups) {
      const repeated = machines.find((machine) => {
        if (seen.has(machine)) return true;
        seen.add(machine);
        return false;
      });
      if (repeated) this.#complain([...path, name], `the name ${repeated} is used twice`);
    }
    if (this.#problems.length > 0) throw badInput(listProblems(sortedNaturally(this.#problems)));
    return { shared, groups };
  }

  #group(name: string, body: unknown, path: YamlPath): Group {
    const { options, own } = this.#section(body, path, GROUP_KEYS);
    const [count, names] = [own.get('count'), own.get('names')];
    let machines = names ? listedNames(names.value) : [name];
    if (count && names) this.#complain(count.path, 'give count or names, not both');
    try {
      if (count) machines = numberedNames(name, machineCount(String(count.value ?? '')));
    } catch (error) {
      this.#complain(count?.path ?? path, `count: ${messageOf(error)}`);
    }
    const [problem] = machines.flatMap(nameProblems);
    if (problem) this.#complain(names?.path ?? path, problem);
    return { name, machines, options };
  }

  #section(
    body: unknown,
    path: YamlPath,
    ownKeys: string[],
  ): { options: Options; own: Map<string, { value: unknown; path: YamlPath }> } {
    const known = [...OPTIONS.map(({ name }) => name), ...ownKeys];
    const options: Options = {};
    const own = new Map<string, { value: unknown; path: YamlPath }>();
    for (const [key, value] of this.#entries(body, path)) {
      const at = [...path, key];
      const name = known.find((candidate) => spelling(candidate) === spelling(key));
      const option = OPTIONS.find((candidate) => candidate.name === name);
      if (!name) this.#complain(at, unknownKeyProblem(key, known));
      else if (name in options || own.has(name)) this.#complain(at, `${name} is given twice`);
      else if (option) options[option.name] = this.#value(option, value, at);
      else own.set(name, { value, path: at });
    }
    return { options, own };
  }

  #value(option: NamedOption, value: unknown, path: YamlPath): string[] {
    const pairs = (mapping: object): string[] =>
      Object.entries(mapping).map(([key, item]) => `${key}=${String(item)}`);
    const items = option.name === 'vm-config' && isMapping(value) ? pairs(value) : [value ?? []].flat();
    const texts = items.map((item, index) => {
      if (typeof item === 'string') return this.#withPathResolved(option, item);
      if (option.kind === 'list' && isMapping(item)) return pairs(item).join(',');
      const expected = option.file ? "a path, or the file's text after |" : 'a value or a list of values';
      if (item !== null) this.#complain([...path, index], `${option.name}: expected ${expected}`);
      return '';
    });
    (option.kind === 'list' ? texts : [texts]).forEach((given, index) => {
      const { problems } = parseEach({ [option.name]: given });
      problems.forEach(({ message }) =>
        this.#complain(option.kind === 'list' ? [...path, index] : path, `${option.name}: ${message}`),
      );
    });
    return texts;
  }

  /** A path in the file means the same from any working directory. */
  #withPathResolved({ file, name }: NamedOption, text: string): string {
    const isRelativePath =
      (file || name === 'lease-file') && text.trim() && !isInline(text) && !text.trim().startsWith('~');
    return isRelativePath ? resolve(this.directory, text.trim()) : text;
  }

  #entries(value: unknown, path: YamlPath): [string, unknown][] {
    if (isMapping(value)) return Object.entries(value);
    if (value) this.#complain(path, 'expected "key: value" lines here');
    return [];
  }

  #complain(path: YamlPath, message: string): void {
    this.#problems.push(this.file.problem(path, message));
    if (this.#problems.length < MOST_PROBLEMS) return;
    throw badInput(`${listProblems(sortedNaturally(this.#problems))}\nChecking stopped there.`);
  }
}
