import { once } from 'node:events';
import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { INT } from '../../src/plugin/gob/types.ts';
import { HANDSHAKE } from '../../src/plugin/rpc-protocol.ts';
import { serveDriver } from '../../src/plugin/rpc-server.ts';
import { connectRpc, connectTo, requestEncoder, rpcFlags } from '../support/rpc-client.ts';

async function connected(methods = {}) {
  const { address, clientGone } = await serveDriver(methods);
  return { address, clientGone, ...(await connectRpc(address)) };
}

/** Sends bytes, and leaves it to the server to end the connection. */
async function sent(bytes, methods = {}) {
  const { address, clientGone } = await serveDriver(methods);
  const socket = connectTo(address).on('error', () => {});
  socket.resume().write(bytes);
  return { socket, clientGone };
}

const afterHandshake = (...parts) => Buffer.concat([Buffer.from(HANDSHAKE.request), ...parts]);
const never = () => new Promise(() => {});

afterEach(() => vi.useRealTimers());

describe('calls', () => {
  it('carries arguments and results, zero values included', async () => {
    const SetConfigRaw = vi.fn();
    const SetConfigFromFlags = vi.fn();
    const { call } = await connected({
      SetConfigRaw,
      SetConfigFromFlags,
      GetState: () => 0,
      GetIP: async () => '',
    });
    const values = { text: '', number: -5, yes: true, none: [], list: ['a', 'b,c'] };
    await call('SetConfigRaw', Buffer.from('{}'));
    await call('SetConfigFromFlags', rpcFlags(values));
    expect(SetConfigRaw).toHaveBeenCalledWith(Buffer.from('{}'));
    expect(SetConfigFromFlags).toHaveBeenCalledWith(values);
    expect([await call('GetState'), await call('GetIP')]).toEqual([0, '']);
  });

  it('declares flags under their Go types, without defaults', async () => {
    const declare = (kind) => ({ kind, name: 'n', usage: 'u', envVar: 'E' });
    const { call } = await connected({ GetCreateFlags: () => ['string', 'bool', 'list'].map(declare) });
    expect(await call('GetCreateFlags')).toEqual(
      ['String', 'Bool', 'StringSlice'].map((type) => ({
        name: `*mcnflag.${type}Flag`,
        value: { Name: 'n', Usage: 'u', EnvVar: 'E' },
      })),
    );
  });

  it('answers other calls while one is pending', async () => {
    let finish;
    const { call } = await connected({
      Create: () => new Promise((done) => (finish = done)),
      GetState: () => 6,
    });
    const creating = call('Create');
    expect([await call('Heartbeat'), await call('GetState')]).toEqual([{}, 6]);
    finish();
    expect(await creating).toEqual({});
  });

  it.each([
    ['a thrown error', ['GetURL'], /^Host is not running$/],
    ['an error without a message', ['Remove'], 'failed without a message'],
    ['an unknown method', ['Reboot', 7, INT], "can't find method RPCServerDriver.Reboot"],
    ['a name that every object has', ['toString', 7, INT], "can't find method"],
    ['a configuration that is not bytes', ['SetConfigRaw', 7, INT], 'takes []byte'],
    ['flags of another type', ['SetConfigFromFlags', 7, INT], 'takes *rpcdriver.RPCFlags'],
  ])('reports %s and carries on', async (_case, request, message) => {
    const { call } = await connected({
      GetURL: () => Promise.reject(new Error('Host is not running')),
      Remove() {
        throw new Error('');
      },
    });
    await expect(call(...request)).rejects.toThrow(message);
    expect(await call('Heartbeat')).toEqual({});
  });
});

describe('the connection', () => {
  it('is on loopback, and is the only one', async () => {
    const { address, call } = await connected();
    expect(address).toMatch(/^127\.0\.0\.1:\d+$/);
    await expect(once(connectTo(address), 'connect')).rejects.toThrow('ECONNREFUSED');
    expect(await call('Heartbeat')).toEqual({});
  });

  it('ends once Close is answered', async () => {
    const { call, clientGone } = await connected();
    expect(await call('Close')).toEqual({});
    await clientGone;
    await expect(call('Heartbeat')).rejects.toThrow('connection to the plugin ended');
  });

  it('is reported gone when the client leaves during a call', async () => {
    const { call, disconnect, clientGone } = await connected({ Create: never });
    call('Create').catch(() => {});
    await call('Heartbeat');
    disconnect();
    await expect(clientGone).resolves.toBeUndefined();
  });

  const encodeRequest = requestEncoder();
  it.each([
    ['another protocol', Buffer.from('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n')],
    ['bytes that are not gob', afterHandshake(Buffer.of(0x80))],
    ['a header that is not a request', afterHandshake(Buffer.of(3, 4, 0, 2))],
    [
      'a flood of calls',
      afterHandshake(...Array.from({ length: 200 }, (_, seq) => encodeRequest(seq, 'Create'))),
    ],
  ])('ends on %s', async (_case, bytes) => {
    const { clientGone } = await sent(bytes, { Create: never });
    await expect(clientGone).resolves.toBeUndefined();
  });

  it('is given up after ten seconds without a client', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const { address, clientGone } = await serveDriver({});
    vi.advanceTimersByTime(10_000);
    await clientGone;
    await expect(once(connectTo(address), 'connect')).rejects.toThrow('ECONNREFUSED');
  });

  it('has no deadline after the handshake', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const { call } = await connected();
    vi.advanceTimersByTime(60_000);
    expect(await call('Heartbeat')).toEqual({});
  });

  it('ends cleanly after any damaged conversation', async () => {
    const encode = requestEncoder();
    const calls = Buffer.concat([
      encode(0, 'SetConfigRaw', Buffer.from('{}')),
      encode(1, 'SetConfigFromFlags', rpcFlags({ a: 'b', c: ['d'], e: 1 })),
    ]);
    const property = fc.asyncProperty(fc.nat(calls.length - 1), fc.nat(255), async (position, byte) => {
      const bytes = afterHandshake(calls.with(position, byte));
      const { socket, clientGone } = await sent(bytes, { SetConfigRaw() {}, SetConfigFromFlags() {} });
      socket.end();
      await expect(clientGone).resolves.toBeUndefined();
    });
    await fc.assert(property, { seed: 2376, numRuns: 300 });
  });
});
