import dns from 'node:dns';
import { createServer } from 'node:net';
import { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { listStorages } from '../../src/proxmox/storage.ts';
import { Transport } from '../../src/proxmox/transport.ts';
import { atEnd, concurrently, failureOf, simulate } from '../support/harness.ts';
import { askVersion, withConnection } from './connect.ts';
import { listen, plainServer } from './servers.ts';

test('a host that does not resolve has a message of its own', async () => {
  const pve = await simulate();
  const failure = Object.assign(new Error('getaddrinfo ENOTFOUND'), { code: 'ENOTFOUND' });
  const lookup = vi.spyOn(dns, 'lookup').mockImplementation((...args) => setImmediate(args.at(-1), failure));
  atEnd(() => lookup.mockRestore());
  const { message } = await failureOf(askVersion(pve, { url: pve.url.replace('127.0.0.1', 'localhost') }));
  expect(message).toContain('its name does not resolve');
});

concurrently('the transport', () => {
  test('sends nothing over plain HTTP unless insecure-tls asks for it', async () => {
    const pve = await simulate();
    const { url, tokens } = await plainServer((_, response) => response.end('{"data":{"version":"8.4.1"}}'));
    expect((await failureOf(askVersion(pve, { url }))).message).toContain('in the clear');
    expect((await failureOf(askVersion(pve, { url: url.replace('http', 'https') }))).message).toContain(
      'does not speak TLS',
    );
    expect(tokens).toEqual([]);
    expect(await askVersion(pve, { url, 'insecure-tls': true })).toBe(8.4);
  });

  test("keeps its connection although the reply carries the worker's wish to close", async () => {
    const pve = await simulate();
    await withConnection(pve, {}, async (api) => {
      for (let look = 0; look < 3; look++) await listStorages(api, 'pve1');
    });
    expect(pve.requests.map(({ proxied }) => proxied)).toEqual([true, true, true]);
    expect(new Set(pve.requests.map(({ clientPort }) => clientPort)).size).toBe(1);
  });

  test('lets an upload outlast the time allowed for a reply, while it makes progress', async () => {
    const { url } = await plainServer((request, response) =>
      request.toArray().then((chunks) => response.end(`{"data":${Buffer.concat(chunks).length}}`)),
    );
    async function* slowly() {
      for (let byte = 0; byte < 30; byte++) yield await delay(100, Buffer.from('x'));
    }
    const body = { type: 'text/plain', length: 30, open: () => Readable.from(slowly()) };
    // A third of the timeout is allowed for a reply.
    const transport = new Transport([url], { insecureTls: true }, 6000);
    expect(await transport.send({ method: 'POST', path: '/upload', body })).toBe(30);
  });

  test('never follows a redirect', async () => {
    const target = await plainServer((_, response) => response.end());
    const { url } = await plainServer((_, response) =>
      response.writeHead(307, { location: target.url }).end(),
    );
    const { message } = await failureOf(askVersion(await simulate(), { url, 'insecure-tls': true }));
    expect(message).toContain(`a redirect to ${target.url}`);
    expect(target.tokens).toEqual([]);
  });

  test.each([
    [200, '<html>', 'something other than JSON; check that url'],
    [404, '{"message":404}', 'with 404'],
    [500, '', 'with 500 the reason'],
  ])("explains a %i whose body is not Proxmox's", async (status, body, expected) => {
    const pve = await simulate();
    pve.inject({ error: { status, reason: 'the reason', body } });
    expect((await failureOf(askVersion(pve))).message).toContain(expected);
  });

  test('passes over an address that accepts connections and then says nothing', async () => {
    const pve = await simulate();
    await askVersion(pve, { url: [await listen(createServer()), pve.url], timeout: 4 });
    expect(pve.requests).toHaveLength(1);
  });

  test('names every address when none answers', async () => {
    const pve = await simulate({ nodes: 2 });
    await Promise.all(['pve1', 'pve2'].map((node) => pve.setApiOnline(node, false)));
    const { message } = await failureOf(askVersion(pve, { url: pve.urls }));
    for (const url of pve.urls) expect(message).toContain(`cannot reach ${url}: the connection was refused`);
  });

  test('retries a busy Proxmox until the deadline, and then says what kept failing', async () => {
    const pve = await simulate();
    pve.inject({ times: Infinity, error: { status: 500, reason: 'cluster not ready - no quorum?' } });
    expect((await failureOf(askVersion(pve, { timeout: 2 }))).message).toMatch(
      /timed out after 2s.*no quorum/,
    );
    expect(pve.requests.length).toBeGreaterThan(1);
  });
});
