import { stringify } from 'yaml';

/** In YAML 1.1, which Ansible and kubectl read. */
export function yamlText(value: unknown): string {
  return stringify(value, { version: '1.1', lineWidth: 0 }).trimEnd();
}
