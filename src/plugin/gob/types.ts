// The part of Go's encoding/gob that the plugin protocol uses. Left out: floats, complex numbers,
// arrays, types with their own encoders, map keys that are not strings, and integers past 2^53.

/** The ids that gob gives its built-in types. */
export const BOOL = 1;
export const INT = 2;
export const UINT = 3;
export const BYTES = 5;
export const STRING = 6;
export const INTERFACE = 8;
export const FIRST_USER_ID = 64;

/** A type, or the id of one: built in, or defined earlier in the stream being read. */
export type GobType = number | CompositeType;

export type CompositeType =
  | { kind: 'slice'; element: GobType }
  | { kind: 'map'; element: GobType }
  | { kind: 'struct'; fields: [name: string, type: GobType][] };

/**
 * A slice is an array and a map a Map. A struct is an object, which lacks the zero fields that Go
 * leaves out. An interface is null or `{ name, value }`, under the name given to gob.Register.
 */
export type GobValue = boolean | number | string | Buffer | null | GobValue[] | GobMap | GobStruct;
export type GobMap = Map<string, GobValue>;
export type GobStruct = { [field: string]: GobValue | undefined };
export type GobInterface = { name: string; value: GobValue };

export class GobError extends Error {
  override name = 'GobError';
}

export const sliceOf = (element: GobType): CompositeType => ({ kind: 'slice', element });
export const mapOf = (element: GobType): CompositeType => ({ kind: 'map', element });
export const structOf = (fields: Record<string, GobType>): CompositeType => ({
  kind: 'struct',
  fields: Object.entries(fields),
});

export function isStructType(type: GobType): boolean {
  return typeof type === 'object' && type.kind === 'struct';
}
