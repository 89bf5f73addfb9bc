import fc from 'fast-check';
import { ByteReader } from '../../src/plugin/gob/byte-reader.ts';
import { GobDecoder } from '../../src/plugin/gob/decoder.ts';
import { GobEncoder } from '../../src/plugin/gob/encoder.ts';
import {
  BOOL,
  BYTES,
  INT,
  INTERFACE,
  mapOf,
  sliceOf,
  STRING,
  structOf,
  UINT,
} from '../../src/plugin/gob/types.ts';

// The same types as in test/conformance/gob-echo/main.go.
const PAIR = structOf({ Key: STRING, Count: INT });
const SAMPLE = structOf({
  Flag: BOOL,
  Int: INT,
  Uint: UINT,
  Text: STRING,
  Data: BYTES,
  Pairs: sliceOf(PAIR),
  Table: mapOf(INTERFACE),
  Items: sliceOf(INTERFACE),
  Any: INTERFACE,
});
const TYPES = {
  bool: BOOL,
  int: INT,
  string: STRING,
  '[]string': sliceOf(STRING),
  Pair: PAIR,
  Sample: SAMPLE,
};

const text = fc.string({ unit: 'binary', maxLength: 200 });
const integer = fc.oneof(fc.integer({ min: -300, max: 300 }), fc.maxSafeInteger());
// Go leaves zero fields out, so a struct here has either no such field or one that is not zero.
const notZero = (arbitrary) => arbitrary.filter((value) => value !== 0 && value.length !== 0);
const struct = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const pair = struct({ Key: notZero(text), Count: notZero(integer) });
const held = (name, values) => values.map((value) => ({ name, value }));
const few = { minLength: 1, maxLength: 3 };

function interfaceValue(depth) {
  const flat = [
    held('bool', fc.boolean()),
    held('int', integer),
    held('string', text),
    held('[]string', fc.array(text)),
    held('Pair', pair),
  ];
  if (depth === 0) return fc.oneof(...flat);
  const inner = interfaceValue(depth - 1);
  const sample = struct({
    Flag: fc.constant(true),
    Int: notZero(integer),
    Uint: notZero(fc.maxSafeNat()),
    Text: notZero(text),
    Data: notZero(fc.uint8Array({ maxLength: 300, size: 'max' }).map(Buffer.from)),
    Pairs: fc.array(pair, few),
    Table: fc.array(fc.tuple(text, fc.option(inner)), few).map((entries) => new Map(entries)),
    Items: fc.array(fc.option(inner), few),
    Any: inner,
  });
  return fc.oneof(...flat, { arbitrary: held('Sample', sample), weight: 5 });
}

/** The values of one stream, each an interface. */
export const sampleStreams = fc.array(interfaceValue(3), few);

export function encodeSamples(values) {
  const encoder = new GobEncoder(TYPES);
  return Buffer.concat(values.map((value) => encoder.encode(INTERFACE, value)));
}

export async function decodeAll(...chunks: Buffer[]) {
  const reader = new ByteReader(chunks);
  const decoder = new GobDecoder(reader);
  const values: any[] = [];
  while (await reader.hasMore()) values.push(await decoder.decode());
  return values;
}
