import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { generatedFiles } from '../scripts/generate/files.ts';

const read = (path: string) => readFileSync(new URL(`../${path}`, import.meta.url), 'utf8');
const fits = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(read('schema/config.schema.json')));

test('the generated files follow the option table', async () => {
  for (const [path, content] of await generatedFiles())
    expect(readFileSync(path, 'utf8'), `${path} is stale; run: npm run generate`).toBe(content);
});

test("the options page marks Stellatarum's sixteen", () => {
  expect(read('docs/options.md').match(/^\| `--\S+` †/gm)).toHaveLength(16);
});

test('the example config fits the schema', () => {
  expect(fits(parse(read('examples/fleet/fleet.yaml'))), JSON.stringify(fits.errors)).toBe(true);
});

test.for([
  'memroy: 2G',
  'onboot: maybe',
  'cloud-config: { packages: [nginx] }',
  'groups: [web]',
  'groups: { web: { memroy: 2G } }',
  'groups: { web: { count: many } }',
  'groups: { web: { count: 1, names: [a] } }',
])('the schema rejects %s', (text) => {
  expect(fits(parse(text))).toBe(false);
});
