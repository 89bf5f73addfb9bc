import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LIMITS } from '../../src/plugin/gob/decoder.ts';
import { GobEncoder } from '../../src/plugin/gob/encoder.ts';
import { encodeUint } from '../../src/plugin/gob/primitives.ts';
import {
  BYTES,
  GobError,
  INT,
  INTERFACE,
  sliceOf,
  STRING,
  structOf,
  UINT,
} from '../../src/plugin/gob/types.ts';
import { decodeAll, encodeSamples, sampleStreams } from '../support/gob-samples.ts';

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const encode = (type, value) => new GobEncoder().encode(type, value);
const seeded = (numRuns) => ({ seed: 2376, numRuns });

describe('encoding', () => {
  it.each([
    [INT, 1, '03 04 00 02'],
    [INT, -129, '05 04 00 fe0101'],
    [UINT, 127, '03 06 00 7f'],
    [UINT, 128, '04 06 00 ff80'],
    [STRING, 'é', '05 0c 00 02c3a9'],
  ])('writes type %i, value %j as Go does', async (type, value, bytes) => {
    expect(encode(type, value)).toEqual(hex(bytes));
    expect(await decodeAll(hex(bytes))).toEqual([value]);
  });

  it('defines a type once per stream', () => {
    const encoder = new GobEncoder();
    const type = structOf({ A: INT });
    encoder.encode(type, {});
    expect(encoder.encode(type, { A: 1 })).toEqual(hex('05 ff82 0102 00'));
  });

  it('refuses an interface holding an unregistered type', () => {
    expect(() => encode(INTERFACE, { name: 'Other', value: 1 })).toThrow('No type is registered as Other');
  });

  it('round-trips, however the stream is cut into chunks', async () => {
    const property = fc.asyncProperty(
      sampleStreams,
      fc.integer({ min: 1, max: 64 }),
      async (values, size) => {
        const bytes = encodeSamples(values);
        const starts = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) => index * size);
        expect(await decodeAll(...starts.map((start) => bytes.subarray(start, start + size)))).toEqual(
          values,
        );
      },
    );
    await fc.assert(property, seeded(150));
  });
});

describe('decoding', () => {
  it('keeps a field named __proto__ as plain data', async () => {
    const type = { kind: 'struct', fields: [['__proto__', structOf({ A: INT })]] };
    const [value] = await decodeAll(encode(type, JSON.parse('{"__proto__":{"A":1}}')));
    expect(Object.entries(value)).toEqual([['__proto__', { A: 1 }]]);
  });

  it.each([
    ['05 04 00', 'ended too early'],
    ['02 04 00', 'past the end of its message'],
    ['04 04 00 02 00', 'continues after its value'],
    ['03 04 01 02', 'leading zero'],
    ['03 08 00 00', 'Type 4 is undefined or unsupported'],
    ['04 ff82 00 00', 'Type 65 is undefined or unsupported'],
    ['02 03 00', 'Type 2 is already defined'],
    ['03 ff81 00', 'Only slices, structs and maps'],
    ['05 ff81 03 00 00 04 ff82 01 00', 'no field 0'],
    ['0a 06 00 f9 20000000000000', 'beyond 2^53'],
    ['80', 'longer than 64 bits'],
  ])('refuses %s: %s', async (bytes, message) => {
    await expect(decodeAll(hex(bytes))).rejects.toThrow(message);
  });

  it('refuses an oversized message from its length alone', async () => {
    await expect(decodeAll(encodeUint(LIMITS.bytes + 1))).rejects.toThrow('on bytes');
  });

  it('applies the size limit to each value, not to the stream', async () => {
    const large = encode(BYTES, Buffer.alloc(LIMITS.bytes - 16));
    expect(await decodeAll(large, large)).toHaveLength(2);
  });

  it('refuses too many items', async () => {
    const items = Array.from({ length: LIMITS.items }, () => ({}));
    await expect(decodeAll(encode(sliceOf(structOf({})), items))).rejects.toThrow('on items');
  });

  it('refuses deep nesting', async () => {
    let value = null;
    for (let depth = 0; depth < LIMITS.depth; depth++) value = { name: 'Sample', value: { Any: value } };
    await expect(decodeAll(encodeSamples([value]))).rejects.toThrow('on depth');
  });

  it('refuses endless definitions', async () => {
    const encoder = new GobEncoder();
    const values = Array.from({ length: 70 }, () =>
      encoder.encode(structOf({ ['f'.repeat(1000)]: INT }), {}),
    );
    await expect(decodeAll(...values)).rejects.toThrow('on definitionBytes');
  });
});

describe('fuzzing', () => {
  const decodesOrRefuses = async (bytes) => {
    await decodeAll(bytes).then(
      (values) => expect(values.length).toBeLessThanOrEqual(bytes.length),
      (error) => expect(error).toBeInstanceOf(GobError),
    );
  };

  it('answers random messages with a value or a GobError', async () => {
    const byte = fc.oneof(fc.nat(17), fc.constantFrom(0xff, 0x81, 0x82), fc.nat(255));
    const messages = fc.array(fc.array(byte, { maxLength: 20 }).map((body) => [body.length, ...body]));
    await fc.assert(
      fc.asyncProperty(messages, (parts) => decodesOrRefuses(Buffer.from(parts.flat()))),
      seeded(2000),
    );
  });

  it('answers damaged streams with a value or a GobError', async () => {
    const streams = fc.sample(sampleStreams, seeded(30)).map(encodeSamples);
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(fc.constantFrom(...streams), edits, (stream, changes) => {
      const damaged = Buffer.from(stream);
      for (const [position, byte] of changes) damaged[position % damaged.length] = byte;
      return decodesOrRefuses(damaged);
    });
    await fc.assert(property, seeded(2000));
  });
});
