import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { beforeAll, expect, it } from 'vitest';
import { decodeAll, encodeSamples, sampleStreams } from '../support/gob-samples.ts';

const streams = fc.sample(sampleStreams, { seed: 2376, numRuns: 1000 });
let answers;

beforeAll(() => {
  const output = execFileSync('go', ['run', 'gob-echo/main.go'], {
    cwd: import.meta.dirname,
    input: streams.map((values) => encodeSamples(values).toString('hex')).join('\n'),
    maxBuffer: Infinity,
  });
  answers = JSON.parse(output.toString());
});

function asGoJson(value) {
  if (value === null || typeof value !== 'object') return value;
  if (Buffer.isBuffer(value)) return value.toString('base64');
  if (Array.isArray(value)) return value.map(asGoJson);
  // Go decodes an empty list into a nil slice.
  if (value.name === '[]string' && value.value.length === 0) return null;
  if ('name' in value) return asGoJson(value.value);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [key, asGoJson(item)]));
}

it("Go's encoding/gob reads what we write", () => {
  for (const [index, values] of streams.entries()) expect(answers[index].Values).toEqual(asGoJson(values));
});

it("we read what Go's encoding/gob writes", async () => {
  for (const [index, values] of streams.entries()) {
    expect(await decodeAll(Buffer.from(answers[index].Stream, 'base64'))).toEqual(values);
  }
});
