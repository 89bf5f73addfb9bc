import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { HANDSHAKE } from '../../src/plugin/rpc-protocol.ts';
import { decodeAll } from '../support/gob-samples.ts';

const captures = JSON.parse(
  readFileSync(new URL('../../../shared/reference/plugin-wire.json', import.meta.url), 'utf8'),
);

// The captures say what each message means, in the notation that these functions produce.

function describeFlag({ name, value }) {
  const zero = { '*mcnflag.StringFlag': '', '*mcnflag.IntFlag': 0, '*mcnflag.StringSliceFlag': null }[name];
  const json = JSON.stringify({ Name: '', Usage: '', EnvVar: '', Value: zero, ...value });
  return name + json.replaceAll('<', '\\u003c').replaceAll('>', '\\u003e');
}

function describeFlagValues(values) {
  const items = [...values].map(([flag, { name, value }]) => `${flag}=${name}(${JSON.stringify(value)})`);
  return `Values{${items.toSorted().join(', ')}}`;
}

function describeBody(body) {
  if (typeof body === 'number') return `int ${body}`;
  if (typeof body === 'string') return `string ${JSON.stringify(body)}`;
  if (Buffer.isBuffer(body)) return `[]byte ${body}`;
  if (Array.isArray(body)) return `[]interface [${body.map(describeFlag).join(', ')}]`;
  if (body.name) return `interface ${body.name} ${describeFlagValues(body.value.Values)}`;
  return `struct${JSON.stringify(body)}`;
}

function describeMessage(kind, { ServiceMethod, Seq = 0, Error: error }, body) {
  const failure = error ? `Error=${JSON.stringify(error)}, body ` : '';
  return `${kind} ${ServiceMethod} seq=${Seq}: ${failure}${describeBody(body)}`;
}

it.each(captures)('decodes capture %#, of $client', async ({ messages }) => {
  for (const [side, kind] of Object.entries({ client: 'request', plugin: 'reply' })) {
    const [handshake, ...calls] = messages.filter(({ from }) => from === side);
    expect(Buffer.from(handshake.hex, 'hex').toString()).toBe(HANDSHAKE[kind]);

    const values = await decodeAll(...calls.map(({ hex }) => Buffer.from(hex, 'hex')));
    expect(values).toHaveLength(2 * calls.length);
    for (const [index, { meaning }] of calls.entries()) {
      expect(describeMessage(kind, values[2 * index], values[2 * index + 1])).toBe(meaning);
    }
  }
});
