import { GobError } from './types.ts';

/** Reads exact byte counts from a stream, pulling from it only when they are needed. */
export class ByteReader {
  readonly #chunks: AsyncIterator<Buffer> | Iterator<Buffer>;
  #unread: Buffer = Buffer.alloc(0);

  constructor(source: AsyncIterable<Buffer> | Iterable<Buffer>) {
    this.#chunks =
      Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : source[Symbol.iterator]();
  }

  /** Waits for another byte or for the end of the stream. */
  async hasMore(): Promise<boolean> {
    while (this.#unread.length === 0) {
      const next = await this.#chunks.next();
      if (next.done) return false;
      this.#unread = next.value;
    }
    return true;
  }

  async read(count: number): Promise<Buffer> {
    const bytes = Buffer.alloc(count);
    for (let filled = 0; filled < count;) {
      if (!(await this.hasMore())) throw new GobError('The stream ended too early');
      const copied = this.#unread.copy(bytes, filled);
      this.#unread = this.#unread.subarray(copied);
      filled += copied;
    }
    return bytes;
  }
}
