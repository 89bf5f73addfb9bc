import { parse } from 'yaml';
import type { ScalarTag, Tags } from 'yaml';
import { partsOf } from './mime.ts';
import type { Part } from './mime.ts';

export type CloudConfig = Record<string, any>;

/** cloud-init reads YAML 1.1, except that a bare `y` or `n` is text. */
const withoutLetterBooleans = (tags: Tags) =>
  (tags as ScalarTag[]).map((tag) =>
    tag.tag.endsWith(':bool') ? { ...tag, test: new RegExp(`(?=..)${tag.test!.source}`) } : tag,
  );

export const parseYaml = (text: string) =>
  parse(text, { version: '1.1', customTags: withoutLetterBooleans, uniqueKeys: false, logLevel: 'error' });

const isMapping = (value: unknown): value is CloudConfig =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The options of each merger that a part asks for, such as `dict(no_replace)+list(append)`. */
function mergeOptions(how: string | { name: string; settings?: string[] }[]) {
  const text =
    typeof how === 'string' ? how : how.map(({ name, settings = [] }) => `${name}(${settings})`).join('+');
  const optionsOf = (name: string) => new RegExp(`${name}\\((.*?)\\)`).exec(text)?.[1].split(/\s*,\s*/) ?? [];
  return { dict: optionsOf('dict'), list: optionsOf('list') };
}

function merge(old: CloudConfig, added: CloudConfig, how: ReturnType<typeof mergeOptions>): CloudConfig {
  const mergeValue = (mine: unknown, theirs: unknown) => {
    if (how.dict.includes('replace')) return theirs;
    if (isMapping(mine) && isMapping(theirs)) return merge(mine, theirs, how);
    const intoLists = how.dict.includes('recurse_list') || how.dict.includes('recurse_array');
    if (!intoLists || !Array.isArray(mine) || !Array.isArray(theirs)) return mine;
    if (how.list.includes('append')) return [...mine, ...theirs];
    if (how.list.includes('prepend')) return [...theirs, ...mine];
    return how.list.includes('no_replace') ? mine : mine.map((item, index) => theirs[index] ?? item);
  };
  const merged = Object.entries(added).map(([key, value]) => [
    key,
    key in old ? mergeValue(old[key], value) : value,
  ]);
  return { ...old, ...Object.fromEntries(merged) };
}

function mergePart(config: CloudConfig, { headers, body }: Part) {
  const { merge_how, merge_type, ...added } = parseYaml(body) ?? {};
  const how = merge_how ?? merge_type ?? headers['merge-type'] ?? headers['x-merge-type'] ?? 'dict(replace)';
  return merge(config, added, mergeOptions(how));
}

/** JSON Patch `add`. One operation with nowhere to go voids the whole patch. */
function patch(config: CloudConfig, body: string) {
  const patched = structuredClone(config);
  for (const { op, path, value } of JSON.parse(body.replace(/^\s*#cloud-config-jsonp/, ''))) {
    if (op !== 'add') throw new Error(`the simulated guest has no JSON Patch operation '${op}'`);
    const steps = path.split('/').slice(1);
    const last = steps.pop();
    const parent = steps.reduce((node: CloudConfig, step: string) => node?.[step], patched);
    if (isMapping(parent)) parent[last] = value;
    else if (Array.isArray(parent) && last === '-') parent.push(value);
    else if (Array.isArray(parent) && Number(last) <= parent.length) parent.splice(Number(last), 0, value);
    else throw new Error(`nowhere to add ${path}`);
  }
  return patched;
}

/** Of Jinja, only the host name is rendered; other expressions become empty and statements are dropped. */
function render(body: string, hostname: string) {
  return body
    .replace(/^## *template: *jinja.*\n/i, '')
    .replaceAll(/\{\{(.*?)\}\}/g, (_, expression) => (/hostname/.test(expression) ? hostname : ''))
    .replaceAll(/\{%.*?%\}/g, '');
}

function kindOf({ headers, body }: Part) {
  const declared = /^text\/(cloud-config-jsonp|cloud-config|x-shellscript)/.exec(
    headers['content-type'] ?? '',
  )?.[1];
  return (
    declared ??
    /^\s*#(cloud-config-jsonp|cloud-config)/.exec(body)?.[1] ??
    (body.startsWith('#!') ? 'x-shellscript' : undefined)
  );
}

/** Folds user-data into one config and a list of scripts. A bad part is skipped with a warning. */
export function readUserData(userData: string, hostname: string) {
  const result = { config: {} as CloudConfig, scripts: [] as string[], warnings: [] as string[] };
  for (const raw of partsOf(userData)) {
    const part = /^## *template: *jinja/i.test(raw.body)
      ? { headers: {}, body: render(raw.body, hostname) }
      : raw;
    try {
      const kind = kindOf(part);
      if (kind === 'cloud-config') result.config = mergePart(result.config, part);
      if (kind === 'cloud-config-jsonp') result.config = patch(result.config, part.body);
      if (kind === 'x-shellscript') result.scripts.push(part.body);
    } catch (error) {
      result.warnings.push(`Failed at merging in cloud config part: ${(error as Error).message}`);
    }
  }
  return result;
}

/** Each account's authorized keys. For a repeated name, the first entry that has keys wins. */
export function accountsOf(config: CloudConfig) {
  const accounts = new Map<string, string[]>();
  const { users = ['default'] } = config;
  const listed = isMapping(users)
    ? Object.entries(users).map(([name, user]) => ({ name, ...user }))
    : [users].flat();
  for (const user of listed) {
    const [name, keys] =
      user === 'default'
        ? ['debian', config.ssh_authorized_keys]
        : [user?.name, user?.ssh_authorized_keys ?? user?.['ssh-authorized-keys']];
    if (name && keys && !accounts.has(name)) accounts.set(name, [keys].flat());
  }
  return accounts;
}
