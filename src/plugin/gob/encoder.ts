import { DEFINITION, toDefinition } from './definitions.ts';
import { encodeInt, encodeUint, withLength } from './primitives.ts';
import { BOOL, BYTES, FIRST_USER_ID, GobError, INT, INTERFACE, isStructType, STRING, UINT } from './types.ts';
import type { CompositeType, GobInterface, GobMap, GobStruct, GobType, GobValue } from './types.ts';

const ZERO = encodeUint(0);

/**
 * Writes the values of one gob stream. Unlike Go, it sends every new definition ahead of the value,
 * even of a type first met inside an interface, so no value is split between messages.
 */
export class GobEncoder {
  readonly #registered: Record<string, GobType>;
  readonly #ids = new Map<CompositeType, number>();
  readonly #unsentDefinitions: Buffer[] = [];

  /** `registered` names the types that an interface may hold, as gob.Register does. */
  constructor(registered: Record<string, GobType> = {}) {
    this.#registered = registered;
  }

  encode(type: GobType, value: GobValue): Buffer {
    const message = withLength(encodeInt(this.#idOf(type)), this.#standalone(type, value));
    return Buffer.concat([...this.#unsentDefinitions.splice(0), message]);
  }

  #idOf(type: GobType): number {
    if (typeof type === 'number') return type;
    const known = this.#ids.get(type);
    if (known !== undefined) return known;
    const id = FIRST_USER_ID + 1 + this.#ids.size;
    this.#ids.set(type, id);
    const definition = toDefinition(type, id, (part) => this.#idOf(part));
    this.#unsentDefinitions.push(withLength(encodeInt(-id), this.#value(DEFINITION, definition)));
    return id;
  }

  #standalone(type: GobType, value: GobValue): Buffer {
    const encoded = this.#value(type, value);
    return isStructType(type) ? encoded : Buffer.concat([ZERO, encoded]);
  }

  #value(type: GobType, value: GobValue): Buffer {
    if (typeof type === 'number') return this.#builtIn(type, value);
    if (type.kind === 'struct') return this.#struct(type.fields, value as GobStruct);
    const items =
      type.kind === 'slice'
        ? (value as GobValue[]).map((item) => this.#value(type.element, item))
        : [...(value as GobMap)].map(([key, item]) =>
            Buffer.concat([this.#value(STRING, key), this.#value(type.element, item)]),
          );
    return Buffer.concat([encodeUint(items.length), ...items]);
  }

  #builtIn(id: number, value: GobValue): Buffer {
    switch (id) {
      case BOOL:
        return encodeUint(value ? 1 : 0);
      case INT:
        return encodeInt(value as number);
      case UINT:
        return encodeUint(value as number);
      case BYTES:
        return withLength(value as Buffer);
      case STRING:
        return withLength(Buffer.from(value as string));
      case INTERFACE:
        return value === null ? ZERO : this.#interface(value as GobInterface);
      default:
        throw new GobError(`Type ${id} is unsupported`);
    }
  }

  #interface({ name, value }: GobInterface): Buffer {
    const type = this.#registered[name];
    if (type === undefined) throw new GobError(`No type is registered as ${name}`);
    return Buffer.concat([
      this.#value(STRING, name),
      encodeInt(this.#idOf(type)),
      withLength(this.#standalone(type, value)),
    ]);
  }

  #struct(fields: [string, GobType][], struct: GobStruct): Buffer {
    const parts: Buffer[] = [];
    let previous = -1;
    for (const [index, [name, type]] of fields.entries()) {
      const value = struct[name];
      if (value === undefined) continue;
      parts.push(encodeUint(index - previous), this.#value(type, value));
      previous = index;
    }
    return Buffer.concat([...parts, ZERO]);
  }
}
