import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { stringify } from 'yaml';
import { nodeDriver } from '../../src/cli/node-driver.ts';
import { configSchema } from './config-schema.ts';
import { optionsPage } from './options-page.ts';

const inRepository = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

function chartTemplate() {
  const expressions = {
    url: '{{ required "set url to where Rancher can download the driver" .Values.url | quote }}',
    host: '{{ (urlParse .Values.url).hostname | quote }}',
    checksum: '{{ required "set checksum to the SHA-256 of that file" .Values.checksum | quote }}',
  };
  const text = stringify(nodeDriver({ url: '$url', host: '$host', checksum: '$checksum' }), { lineWidth: 0 });
  return `# Written by "npm run generate".\n${text.replace(/\$(\w+)/g, (_, name) => expressions[name])}`;
}

async function formatted(path: string, text: string): Promise<[string, string]> {
  const filepath = inRepository(path);
  return [filepath, await format(text, { ...(await resolveConfig(filepath)), filepath })];
}

/** Each file's absolute path, and what it must hold. */
export async function generatedFiles(): Promise<[string, string][]> {
  return [
    await formatted('docs/options.md', optionsPage()),
    await formatted('schema/config.schema.json', JSON.stringify(configSchema())),
    [inRepository('examples/rancher/chart/templates/node-driver.yaml'), chartTemplate()],
  ];
}
