// Turns a decoded call into a call of the driver, and its result into a value to encode.
import type { GobInterface, GobStruct, GobType, GobValue } from './gob/types.ts';
import { FLAG_TYPE_NAMES, FLAG_VALUES_TYPE_NAME, type MethodName } from './rpc-protocol.ts';
import { RESULT_TYPES, SERVICE_PREFIX } from './rpc-protocol.ts';

/** A flag has no default: Rancher hashes declared defaults into a pool's machine template. */
export interface FlagDeclaration {
  kind: 'string' | 'bool' | 'list';
  name: string;
  usage: string;
  envVar: string;
}

export type FlagValues = Record<string, string | number | boolean | string[]>;

type Awaitable<T> = T | Promise<T>;

/** Calls run concurrently. The message of a thrown error is what the client's user sees. */
export interface DriverMethods {
  GetVersion(): Awaitable<number>;
  GetState(): Awaitable<number>;
  GetSSHPort(): Awaitable<number>;
  SetConfigRaw(json: Buffer): Awaitable<void>;
  GetConfigRaw(): Awaitable<Buffer>;
  GetCreateFlags(): Awaitable<FlagDeclaration[]>;
  SetConfigFromFlags(values: FlagValues): Awaitable<void>;
  DriverName(): Awaitable<string>;
  GetMachineName(): Awaitable<string>;
  GetURL(): Awaitable<string>;
  GetIP(): Awaitable<string>;
  GetIPv6(): Awaitable<string>;
  GetSSHHostname(): Awaitable<string>;
  GetSSHKeyPath(): Awaitable<string>;
  GetSSHUsername(): Awaitable<string>;
  PreCreateCheck(): Awaitable<void>;
  Create(): Awaitable<void>;
  Remove(): Awaitable<void>;
  Start(): Awaitable<void>;
  Stop(): Awaitable<void>;
  Restart(): Awaitable<void>;
  Kill(): Awaitable<void>;
}

export async function callDriver(
  driver: DriverMethods,
  serviceMethod: string,
  argument: GobValue,
): Promise<{ type: GobType; value: GobValue }> {
  const name = serviceMethod.slice(SERVICE_PREFIX.length);
  if (!serviceMethod.startsWith(SERVICE_PREFIX) || !isMethodName(name)) {
    throw new Error(`rpc: can't find method ${serviceMethod}`);
  }
  return { type: RESULT_TYPES[name], value: (await invoke(driver, name, argument)) ?? {} };
}

function isMethodName(name: string): name is MethodName {
  return Object.hasOwn(RESULT_TYPES, name);
}

async function invoke(driver: DriverMethods, name: MethodName, argument: GobValue): Promise<GobValue | void> {
  switch (name) {
    case 'Heartbeat':
    case 'Close':
      return;
    case 'SetConfigRaw':
      if (!Buffer.isBuffer(argument)) throw new Error('SetConfigRaw takes []byte');
      return driver.SetConfigRaw(argument);
    case 'SetConfigFromFlags':
      return driver.SetConfigFromFlags(toFlagValues(argument));
    case 'GetCreateFlags':
      return (await driver.GetCreateFlags()).map(toGoFlag);
    default:
      return driver[name]();
  }
}

function toGoFlag({ kind, name, usage, envVar }: FlagDeclaration): GobInterface {
  return { name: FLAG_TYPE_NAMES[kind], value: { Name: name, Usage: usage, EnvVar: envVar } };
}

function toFlagValues(argument: GobValue): FlagValues {
  const held = argument as { name?: GobValue; value?: GobStruct } | null;
  const values = held?.value?.Values ?? new Map<string, GobValue>();
  if (held?.name !== FLAG_VALUES_TYPE_NAME || !(values instanceof Map)) {
    throw new Error(`SetConfigFromFlags takes ${FLAG_VALUES_TYPE_NAME}`);
  }
  const given = [...values].filter(([, item]) => item !== null);
  return Object.fromEntries(given.map(([flag, item]) => [flag, toFlagValue(flag, item as GobInterface)]));
}

function toFlagValue(flag: string, { value }: GobInterface): FlagValues[string] {
  if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean') return value;
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value;
  throw new Error(`The value of --${flag} is not a string, an integer, a boolean or a list of strings`);
}
