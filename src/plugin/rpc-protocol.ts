// What travels between libmachine and a driver plugin: Go's net/rpc, with these methods and types.
import {
  BOOL,
  BYTES,
  type GobType,
  INT,
  INTERFACE,
  mapOf,
  sliceOf,
  STRING,
  structOf,
  UINT,
} from './gob/types.ts';

export const HANDSHAKE = {
  request: 'CONNECT /_goRPC_ HTTP/1.0\n\n',
  reply: 'HTTP/1.0 200 Connected to Go RPC\n\n',
};
export const SERVICE_PREFIX = 'RPCServerDriver.';

export const RESPONSE_HEADER = structOf({ ServiceMethod: STRING, Seq: UINT, Error: STRING });
export const NOTHING = structOf({});

export const RESULT_TYPES = {
  GetVersion: INT,
  GetState: INT,
  GetSSHPort: INT,
  GetConfigRaw: BYTES,
  GetCreateFlags: sliceOf(INTERFACE),
  DriverName: STRING,
  GetMachineName: STRING,
  GetURL: STRING,
  GetIP: STRING,
  GetIPv6: STRING,
  GetSSHHostname: STRING,
  GetSSHKeyPath: STRING,
  GetSSHUsername: STRING,
  SetConfigRaw: NOTHING,
  SetConfigFromFlags: NOTHING,
  PreCreateCheck: NOTHING,
  Create: NOTHING,
  Remove: NOTHING,
  Start: NOTHING,
  Stop: NOTHING,
  Restart: NOTHING,
  Kill: NOTHING,
  Heartbeat: NOTHING,
  Close: NOTHING,
} satisfies Record<string, GobType>;

export type MethodName = keyof typeof RESULT_TYPES;

export const FLAG_TYPE_NAMES = {
  string: '*mcnflag.StringFlag',
  bool: '*mcnflag.BoolFlag',
  list: '*mcnflag.StringSliceFlag',
};
export const FLAG_VALUES_TYPE_NAME = '*rpcdriver.RPCFlags';

// Go matches fields by name, so one struct without `Value` declares a flag of any kind, with no default.
const FLAG = structOf({ Name: STRING, Usage: STRING, EnvVar: STRING });

/** The types that travel inside interfaces, under the names that libmachine registers. */
export const REGISTERED_TYPES: Record<string, GobType> = {
  [FLAG_TYPE_NAMES.string]: FLAG,
  [FLAG_TYPE_NAMES.bool]: FLAG,
  [FLAG_TYPE_NAMES.list]: FLAG,
  [FLAG_VALUES_TYPE_NAME]: structOf({ Values: mapOf(INTERFACE) }),
  string: STRING,
  int: INT,
  bool: BOOL,
  '[]string': sliceOf(STRING),
};
