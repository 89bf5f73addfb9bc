// An unsigned integer below 128 is one byte; a larger one is its negated byte count, then its bytes,
// big-endian. A signed integer has its sign in the lowest bit. Bytes and strings follow their length.
import { GobError } from './types.ts';

export function encodeUint(value: number | bigint): Buffer {
  if (value < 0) throw new GobError('An unsigned integer cannot be negative');
  if (value < 128) return Buffer.of(Number(value));
  const bytes: number[] = [];
  for (let rest = BigInt(value); rest > 0n; rest >>= 8n) bytes.unshift(Number(rest & 0xffn));
  return Buffer.of(256 - bytes.length, ...bytes);
}

export function encodeInt(value: number): Buffer {
  const doubled = BigInt(value) << 1n;
  return encodeUint(value < 0 ? ~doubled : doubled);
}

export function withLength(...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  return Buffer.concat([encodeUint(content.length), content]);
}

/** How many more bytes belong to the integer that starts with this one. */
export function bytesAfter(first: number): number {
  const count = first < 128 ? 0 : 256 - first;
  if (count > 8) throw new GobError('An integer is longer than 64 bits');
  return count;
}

/** Reads primitives from one message. */
export class Cursor {
  readonly #message: Buffer;
  #offset = 0;

  constructor(message: Buffer) {
    this.#message = message;
  }

  get remaining(): number {
    return this.#message.length - this.#offset;
  }

  uint(): number {
    return toNumber(this.#bits());
  }

  int(): number {
    const bits = this.#bits();
    return toNumber(bits & 1n ? ~(bits >> 1n) : bits >> 1n);
  }

  bytes(): Buffer {
    return this.#take(this.uint());
  }

  #bits(): bigint {
    const first = this.#take(1).readUInt8();
    const count = bytesAfter(first);
    return count === 0 ? BigInt(first) : BigInt(`0x${this.#take(count).toString('hex')}`);
  }

  #take(count: number): Buffer {
    if (count > this.remaining) throw new GobError('A value runs past the end of its message');
    this.#offset += count;
    return this.#message.subarray(this.#offset - count, this.#offset);
  }
}

function toNumber(value: bigint): number {
  const number = Number(value);
  if (!Number.isSafeInteger(number)) throw new GobError('An integer is beyond 2^53');
  return number;
}
