// How Rancher turns a cloud credential and a machine config into the arguments and environment of a create job.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { shellWith } from '../cli/shell.ts';
import { launchPlugin } from '../support/plugin-client.ts';

const wordsOf = (field: string) => field.split(/(?=[A-Z])/);

async function registration() {
  const cli = shellWith();
  const url = 'https://127.0.0.1/docker-machine-driver-pve';
  const { metadata } = await cli.json(`rancher-manifest --url ${url} --binary ${cli.write('driver', 'ELF')}`);
  const plugin = await launchPlugin();
  const flags = await plugin.flags().finally(() => plugin.close());
  const listed = (annotation: string): string[] => metadata.annotations[annotation].split(',');
  return { flags, listed, mounts: cli.home };
}

export async function rancherJob(
  { stringData },
  { apiVersion: _version, kind: _kind, metadata: _metadata, ...fields },
) {
  const { flags, listed, mounts } = await registration();
  const credentials = Object.entries<string>(stringData).map(([key, value]) => [
    key.replace('pvecredentialConfig-', ''),
    value,
  ]);
  expect([...listed('publicCredentialFields'), ...listed('privateCredentialFields')]).toEqual(
    expect.arrayContaining(credentials.map(([field]) => field)),
  );

  const args = Object.entries(fields).flatMap(([field, value]) => {
    const name = `pve-${wordsOf(field).join('-').toLowerCase()}`;
    // The field's type in Rancher's schema follows the flag's.
    const kind = Array.isArray(value) ? 'list' : typeof value === 'boolean' ? 'bool' : typeof value;
    expect(flags).toContainEqual(expect.objectContaining({ name, kind }));
    if (kind === 'bool') return value ? [`--${name}`] : [];
    if (!listed('nodedriver.cattle.io/file-to-field-aliases').includes(`${field}:${field}`))
      return [value].flat().map((item) => `--${name}=${item}`);
    writeFileSync(join(mounts, field), value);
    return [`--${name}=${join(mounts, field)}`];
  });
  const env = credentials.map(([field, value]) => [`PVE_${wordsOf(field).join('_').toUpperCase()}`, value]);
  return { args, env: Object.fromEntries(env) };
}
