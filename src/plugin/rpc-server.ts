import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { messageOf } from '../support/errors.ts';
import { ByteReader } from './gob/byte-reader.ts';
import { GobDecoder } from './gob/decoder.ts';
import { GobEncoder } from './gob/encoder.ts';
import type { GobStruct, GobValue } from './gob/types.ts';
import { callDriver, type DriverMethods } from './rpc-methods.ts';
import { HANDSHAKE, NOTHING, REGISTERED_TYPES, RESPONSE_HEADER, SERVICE_PREFIX } from './rpc-protocol.ts';

export type { DriverMethods, FlagDeclaration, FlagValues } from './rpc-methods.ts';

const HOST = '127.0.0.1';
const HANDSHAKE_TIMEOUT_MS = 10_000;
// Bounds the memory held for a client that keeps calling and never reads.
const MAX_UNANSWERED_CALLS = 100;

type RequestHeader = { ServiceMethod: string; Seq: number };

/**
 * Serves the first connection and no other, because whoever connects can ask for the saved token.
 * `clientGone` resolves when that connection ends, once Close is answered, on a protocol violation,
 * or when no client has shaken hands in time.
 */
export async function serveDriver(
  methods: DriverMethods,
): Promise<{ address: string; clientGone: Promise<void> }> {
  const server = createServer({ noDelay: true }).listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;

  let client: Socket | undefined;
  const hangUp = (): void => {
    client?.destroy();
    if (server.listening) server.close();
  };
  const deadline = setTimeout(hangUp, HANDSHAKE_TIMEOUT_MS);
  server.on('error', hangUp).once('connection', (socket) => {
    client = socket.on('error', hangUp);
    server.close();
    converse(socket, methods, () => clearTimeout(deadline)).then(hangUp, hangUp);
  });
  // A server closes once it has stopped listening and its connection has ended.
  const closed = new Promise<void>((resolve) => server.once('close', resolve));
  return { address: `${HOST}:${port}`, clientGone: closed.then(() => clearTimeout(deadline)) };
}

async function converse(socket: Socket, methods: DriverMethods, onHandshake: () => void): Promise<void> {
  const reader = new ByteReader(socket);
  if ((await reader.read(HANDSHAKE.request.length)).toString() !== HANDSHAKE.request) return;
  onHandshake();
  socket.write(HANDSHAKE.reply);

  const decoder = new GobDecoder(reader);
  const encoder = new GobEncoder(REGISTERED_TYPES);
  let unanswered = 0;

  async function answer(header: RequestHeader, argument: GobValue): Promise<void> {
    unanswered += 1;
    const outcome = await callDriver(methods, header.ServiceMethod, argument).then(
      (result) => ({ ...result, error: undefined }),
      (error: unknown) => ({ type: NOTHING, value: {}, error: errorText(error) }),
    );
    const reply = Buffer.concat([
      encoder.encode(RESPONSE_HEADER, { ...header, Error: outcome.error }),
      encoder.encode(outcome.type, outcome.value),
    ]);
    await new Promise((sent) => socket.write(reply, sent));
    unanswered -= 1;
  }

  while (unanswered <= MAX_UNANSWERED_CALLS && (await reader.hasMore())) {
    const header = toRequestHeader(await decoder.decode());
    const answered = answer(header, await decoder.decode());
    if (header.ServiceMethod === `${SERVICE_PREFIX}Close`) return answered;
    answered.catch(() => socket.destroy());
  }
}

function toRequestHeader(value: GobValue): RequestHeader {
  const { ServiceMethod, Seq = 0 } = (value ?? {}) as GobStruct;
  if (typeof ServiceMethod !== 'string' || typeof Seq !== 'number') {
    throw new Error('Malformed request header');
  }
  return { ServiceMethod, Seq };
}

/** Never empty, which the client would take for success. */
function errorText(error: unknown): string {
  return messageOf(error) || 'The driver failed without a message';
}
