import { badInput, listProblems } from '../support/errors.ts';
import { isMapping, parseYaml } from './yaml-file.ts';

export type CloudConfig = Record<string, unknown>;

type Shape = [expected: string, fits: (value: unknown) => boolean];

const isText = (value: unknown): boolean => typeof value === 'string';
const LIST: Shape = ['a list', Array.isArray];
const MAPPING: Shape = ['a mapping', isMapping];
const TEXT: Shape = ['text; put it in quotes', isText];
const SWITCH: Shape = ['true or false', (value) => /^(?:true|false|yes|no|on|off|1|0)$/i.test(String(value))];
const COMMAND: Shape = [
  'a command as text or a list; quote a command that holds ": "',
  (value) => value === null || isText(value) || Array.isArray(value),
];

/** The keys whose wrong type makes cloud-init fail, or silently skip them, minutes later. */
const WELL_KNOWN_KEYS: Record<string, [whole: Shape, eachItem?: Shape]> = {
  bootcmd: [LIST, COMMAND],
  runcmd: [LIST, COMMAND],
  packages: [LIST],
  mounts: [LIST, LIST],
  fs_setup: [LIST, MAPPING],
  ssh_authorized_keys: [LIST, TEXT],
  write_files: [LIST, ['a mapping with a path', (value) => isMapping(value) && isText(value.path)]],
  users: [['a list', (value) => typeof value === 'object' || isText(value)]],
  apt: [MAPPING],
  ca_certs: [MAPPING],
  chpasswd: [MAPPING],
  disk_setup: [MAPPING],
  growpart: [MAPPING],
  ntp: [MAPPING],
  power_state: [MAPPING],
  ssh_keys: [MAPPING],
  fqdn: [TEXT],
  hostname: [TEXT],
  timezone: [TEXT],
  disable_root: [SWITCH],
  package_reboot_if_required: [SWITCH],
  package_update: [SWITCH],
  package_upgrade: [SWITCH],
  preserve_hostname: [SWITCH],
};

export function parseCloudConfig(text: string, fileName: string): CloudConfig {
  const file = parseYaml(text, fileName, 'cloud-init');
  const config = file.value ?? {};
  if (!isMapping(config)) {
    throw badInput(file.problem([0], 'expected keys such as "packages:" at the top level'));
  }

  const problems = Object.entries(WELL_KNOWN_KEYS).flatMap(([key, [[expected, fits], eachItem]]) => {
    const value = config[key];
    if (value === undefined || value === null) return [];
    if (!fits(value)) return [file.problem([key], `${key} must be ${expected}`)];
    if (!eachItem || !Array.isArray(value)) return [];
    const index = value.findIndex((item) => !eachItem[1](item));
    return index < 0 ? [] : [file.problem([key, index], `each item of ${key} must be ${eachItem[0]}`)];
  });
  if (problems.length > 0) throw badInput(listProblems(problems));
  return config;
}
