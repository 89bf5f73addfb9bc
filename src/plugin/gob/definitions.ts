// A stream defines each composite type before its first use, as a value of one fixed struct type.
import { type CompositeType, GobError, type GobStruct, type GobType, type GobValue } from './types.ts';
import { INT, sliceOf, STRING, structOf } from './types.ts';

const COMMON = structOf({ name: STRING, id: INT });

export const DEFINITION = structOf({
  array: structOf({ common: COMMON, element: INT, length: INT }),
  slice: structOf({ common: COMMON, element: INT }),
  struct: structOf({ common: COMMON, fields: sliceOf(structOf({ name: STRING, id: INT })) }),
  map: structOf({ common: COMMON, key: INT, element: INT }),
});

type Definition = {
  slice?: { element?: number };
  struct?: { fields?: { name?: string; id?: number }[] };
  map?: { key?: number; element?: number };
};

export function toDefinition(type: CompositeType, id: number, idOf: (type: GobType) => number): GobStruct {
  const common = { id };
  switch (type.kind) {
    case 'slice':
      return { slice: { common, element: idOf(type.element) } };
    case 'map':
      return { map: { common, key: STRING, element: idOf(type.element) } };
    case 'struct':
      return { struct: { common, fields: type.fields.map(([name, field]) => ({ name, id: idOf(field) })) } };
  }
}

export function fromDefinition(definition: GobValue): CompositeType {
  const { slice, struct, map } = definition as Definition;
  if (slice) return sliceOf(slice.element ?? 0);
  if (map?.key === STRING) return { kind: 'map', element: map.element ?? 0 };
  if (struct) {
    return { kind: 'struct', fields: (struct.fields ?? []).map(({ name = '', id = 0 }) => [name, id]) };
  }
  throw new GobError('Only slices, structs and maps with string keys can be defined');
}
