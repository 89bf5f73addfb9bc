import { connect } from 'node:net';
import { ByteReader } from '../../src/plugin/gob/byte-reader.ts';
import { GobDecoder } from '../../src/plugin/gob/decoder.ts';
import { GobEncoder } from '../../src/plugin/gob/encoder.ts';
import { BYTES, INTERFACE, STRING, structOf, UINT } from '../../src/plugin/gob/types.ts';
import { HANDSHAKE, NOTHING, REGISTERED_TYPES, SERVICE_PREFIX } from '../../src/plugin/rpc-protocol.ts';

const REQUEST_HEADER = structOf({ ServiceMethod: STRING, Seq: UINT });
const ARGUMENT_TYPES = { SetConfigRaw: BYTES, SetConfigFromFlags: INTERFACE };

/** Returns a function that gives the bytes of each call of one connection in turn. */
export function requestEncoder() {
  const encoder = new GobEncoder(REGISTERED_TYPES);
  return (seq: number, method: string, argument: any = {}, type = ARGUMENT_TYPES[method] ?? NOTHING) =>
    Buffer.concat([
      encoder.encode(REQUEST_HEADER, { ServiceMethod: SERVICE_PREFIX + method, Seq: seq }),
      encoder.encode(type, argument),
    ]);
}

export function connectTo(address: string) {
  const [host, port] = address.split(':');
  return connect({ host, port: Number(port), noDelay: true });
}

/** The client side of Go's net/rpc. A call rejects with the plugin's error, or when the connection ends. */
export async function connectRpc(address: string) {
  const socket = connectTo(address);
  const reader = new ByteReader(socket);
  socket.write(HANDSHAKE.request);
  const greeting = (await reader.read(HANDSHAKE.reply.length)).toString();
  if (greeting !== HANDSHAKE.reply) throw new Error(`The plugin answered the handshake with "${greeting}"`);

  const encodeRequest = requestEncoder();
  const waiting = new Map();
  let nextSeq = 0;
  let ended: Error | undefined;

  async function readReplies() {
    const decoder = new GobDecoder(reader);
    for (;;) {
      const header: any = await decoder.decode();
      const result = await decoder.decode();
      const seq = header.Seq ?? 0;
      const { resolve, reject } = waiting.get(seq);
      waiting.delete(seq);
      if (header.Error) reject(new Error(header.Error));
      else resolve(result);
    }
  }
  readReplies().catch((cause) => {
    ended = new Error('The connection to the plugin ended', { cause });
    socket.destroy();
    for (const { reject } of waiting.values()) reject(ended);
  });

  return {
    call: (method: string, argument?: unknown, type?: unknown): Promise<any> =>
      new Promise((resolve, reject) => {
        if (ended) throw ended;
        socket.write(encodeRequest(nextSeq, method, argument, type));
        waiting.set(nextSeq++, { resolve, reject });
      }),
    disconnect: () => void socket.destroy(),
  };
}

const goTypeOf = (value) =>
  Array.isArray(value) ? '[]string' : { string: 'string', number: 'int', boolean: 'bool' }[typeof value];

/** The argument of SetConfigFromFlags. */
export function rpcFlags(values: Record<string, unknown>) {
  const held = Object.entries(values).map(
    ([flag, value]) => [flag, { name: goTypeOf(value), value }] as const,
  );
  return { name: '*rpcdriver.RPCFlags', value: { Values: new Map(held) } };
}
