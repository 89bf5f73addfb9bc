import type { ByteReader } from './byte-reader.ts';
import { DEFINITION, fromDefinition } from './definitions.ts';
import { bytesAfter, Cursor } from './primitives.ts';
import { BOOL, BYTES, FIRST_USER_ID, GobError, INT, INTERFACE, isStructType, STRING, UINT } from './types.ts';
import type { CompositeType, GobInterface, GobMap, GobStruct, GobType, GobValue } from './types.ts';

/** The first three apply to each top-level value, the last to the whole stream. */
export const LIMITS = { bytes: 8 * 1024 * 1024, items: 20_000, depth: 32, definitionBytes: 64 * 1024 };

/** Reads the values of one gob stream, one call at a time. After an error the stream is unusable. */
export class GobDecoder {
  readonly #reader: ByteReader;
  readonly #types = new Map<number, CompositeType>();
  readonly #used = { bytes: 0, items: 0, depth: 0, definitionBytes: 0 };
  #cursor = new Cursor(Buffer.alloc(0));

  constructor(reader: ByteReader) {
    this.#reader = reader;
  }

  async decode(): Promise<GobValue> {
    this.#used.bytes = this.#used.items = 0;
    await this.#nextMessage();
    const value = await this.#standalone(await this.#typeAfterDefinitions());
    if (this.#cursor.remaining > 0) throw new GobError('A message continues after its value');
    return value;
  }

  #spend(resource: keyof typeof LIMITS, amount: number): void {
    this.#used[resource] += amount;
    if (this.#used[resource] > LIMITS[resource]) {
      throw new GobError(`The limit of ${LIMITS[resource]} on ${resource} was passed`);
    }
  }

  async #nextMessage(): Promise<void> {
    const first = await this.#reader.read(1);
    const rest = await this.#reader.read(bytesAfter(first.readUInt8()));
    const length = new Cursor(Buffer.concat([first, rest])).uint();
    this.#spend('bytes', length);
    this.#cursor = new Cursor(await this.#reader.read(length));
  }

  async #typeAfterDefinitions(): Promise<GobType> {
    for (;;) {
      const id = this.#cursor.int();
      if (id >= 0) return this.#resolve(id);
      await this.#define(-id);
      // A definition ends its message. Within a nested interface that is an inner message, and the
      // length of the next one follows in line.
      if (this.#cursor.remaining > 0) this.#cursor.uint();
      else await this.#nextMessage();
    }
  }

  async #define(id: number): Promise<void> {
    if (id < FIRST_USER_ID || this.#types.has(id)) throw new GobError(`Type ${id} is already defined`);
    const before = this.#cursor.remaining;
    const type = fromDefinition(await this.#value(DEFINITION));
    this.#spend('definitionBytes', before - this.#cursor.remaining);
    this.#types.set(id, type);
  }

  #resolve(type: GobType): GobType {
    return typeof type === 'number' ? (this.#types.get(type) ?? type) : type;
  }

  /** At top level and in an interface, anything but a struct comes after a zero. */
  #standalone(type: GobType): Promise<GobValue> {
    if (!isStructType(type) && this.#cursor.uint() !== 0) {
      throw new GobError('A value lacks its leading zero');
    }
    return this.#value(type);
  }

  async #value(reference: GobType): Promise<GobValue> {
    this.#spend('items', 1);
    this.#spend('depth', 1);
    const type = this.#resolve(reference);
    const value = await (typeof type === 'number' ? this.#builtIn(type) : this.#composite(type));
    this.#used.depth -= 1;
    return value;
  }

  #builtIn(id: number): GobValue | Promise<GobValue> {
    switch (id) {
      case BOOL:
        return this.#cursor.uint() !== 0;
      case INT:
        return this.#cursor.int();
      case UINT:
        return this.#cursor.uint();
      case BYTES:
        return this.#cursor.bytes();
      case STRING:
        return this.#cursor.bytes().toString();
      case INTERFACE:
        return this.#interface();
      default:
        throw new GobError(`Type ${id} is undefined or unsupported`);
    }
  }

  #composite(type: CompositeType): Promise<GobValue> {
    if (type.kind === 'struct') return this.#struct(type.fields);
    return type.kind === 'slice' ? this.#slice(type.element) : this.#map(type.element);
  }

  async #interface(): Promise<GobInterface | null> {
    const name = this.#cursor.bytes().toString();
    if (name === '') return null;
    const type = await this.#typeAfterDefinitions();
    this.#cursor.uint(); // The value's length, which falls short when a definition interrupts it.
    return { name, value: await this.#standalone(type) };
  }

  async #slice(element: GobType): Promise<GobValue[]> {
    const items: GobValue[] = [];
    for (let left = this.#cursor.uint(); left > 0; left--) items.push(await this.#value(element));
    return items;
  }

  async #map(element: GobType): Promise<GobMap> {
    const map: GobMap = new Map();
    for (let left = this.#cursor.uint(); left > 0; left--) {
      map.set(this.#cursor.bytes().toString(), await this.#value(element));
    }
    return map;
  }

  async #struct(fields: [string, GobType][]): Promise<GobStruct> {
    const entries: [string, GobValue][] = [];
    let index = -1;
    for (let step = this.#cursor.uint(); step !== 0; step = this.#cursor.uint()) {
      index += step;
      const field = fields[index];
      if (!field) throw new GobError(`A struct has no field ${index}`);
      entries.push([field[0], await this.#value(field[1])]);
    }
    return Object.fromEntries(entries);
  }
}
