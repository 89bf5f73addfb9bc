// What the recordings cannot show: several nodes, races, HA and the passing of time.
import { once } from 'node:events';
import { connect } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { apiClient, startSimulator } from './index.ts';
import type { SimulatorOptions } from './index.ts';

async function setUp(options?: SimulatorOptions) {
  const pve = await startSimulator(options);
  onTestFinished(() => pve.close());
  return { pve, api: apiClient(pve) };
}

const CLONE = '/nodes/pve1/qemu/9000/clone';
const pool = 'rancher';

test.each(['stub', 'copied', 'unlocked'] as const)(
  "a pool's token cannot see a clone at step %s",
  async (holdTask) => {
    const { pve, api } = await setUp({ nodes: 2 });
    const fault = pve.inject({ match: '/clone', holdTask });
    await api.send('POST', CLONE, { newid: 100, name: 'web', pool, target: 'pve2' });
    await fault.held;
    expect([pve.vm(100).node, pve.vm(100).pool]).toEqual(['pve1', undefined]);
    expect(pve.vm(100).config.name).toBe(holdTask === 'stub' ? undefined : 'web');
    expect((await api.send('GET', '/nodes/pve1/qemu/100/config')).status).toBe(403);
    fault.release();
    await pve.tasksFinished();
    expect((await api.send('GET', '/nodes/pve2/qemu/100/config')).data.name).toBe('web');
  },
);

test('an ID taken on another node, or by a container, fails only in the task', async () => {
  const { pve, api } = await setUp({ nodes: 2 });
  pve.addVm({ vmid: 100, node: 'pve2' });
  pve.addVm({ vmid: 101, type: 'lxc' });
  const before = pve.snapshot();
  for (const newid of [100, 101])
    expect(await api.run('POST', CLONE, { newid, pool })).toMatch(/File exists$/);
  expect(pve.snapshot()).toEqual(before);
});

test('of two clones that both passed the first check, the second loses in its task', async () => {
  const { pve, api } = await setUp({ durations: { taskStart: 1000 } });
  const fault = pve.inject({ match: '/clone', holdTask: true });
  const winner = await api.send('POST', CLONE, { newid: 100, pool });
  expect(await api.run('POST', CLONE, { newid: 100, pool })).toMatch(/lock-100.conf' - got timeout$/);
  fault.release();
  await pve.tasksFinished();
  expect(pve.cluster.tasks.get(winner.data).exitstatus).toBe('OK');
});

test('a template on local storage cannot be cloned to another node', async () => {
  const { api } = await setUp({ nodes: 2, template: { disk: { storage: 'local' } } });
  const { reason } = await api.send('POST', CLONE, { newid: 100, pool, target: 'pve2' });
  expect(reason).toBe("can't clone VM to node 'pve2' (VM uses local storage)");
});

test("listings show a reused VMID's predecessor until the next statistics", async () => {
  const { pve, api } = await setUp({ durations: { listingLag: Infinity } });
  const listed = async () =>
    (await api.send('GET', '/cluster/resources')).data.find(({ vmid }) => vmid === 100);
  await pve.deleteVm(pve.addVm({ vmid: 100, name: 'old' }).vmid);
  await api.run('POST', CLONE, { newid: 100, name: 'new', pool });
  expect((await listed()).name).toBe('old');
  pve.refreshListings();
  expect((await listed()).name).toBe('new');
});

test("three silent agents take all of a node's workers, but not the proxy or another node", async () => {
  const { pve, api } = await setUp({
    nodes: 2,
    durations: { agentTimeout: 60_000 },
    guests: { agent: 'silent' },
  });
  await pve.startVm(pve.addVm({ vmid: 100, pool }).vmid);
  pve.durations.proxyTimeout = 50;
  const agent = () => api.send('GET', '/nodes/pve1/qemu/100/agent/network-get-interfaces');
  await Promise.all([agent(), agent()]);
  expect((await api.send('GET', '/nodes/pve1/storage')).status).toBe(200);
  await agent();
  const replies = await Promise.all(
    ['/nodes/pve1/storage', '/nodes/pve2/storage', '/version'].map((path) => api.send('GET', path)),
  );
  expect(replies.map(({ status }) => status)).toEqual([596, 200, 200]);
});

test('an offline node refuses connections, and the others answer 595 for it', async () => {
  const { pve, api } = await setUp({ nodes: 2 });
  const viaSecond = apiClient(pve, pve.tokens.driver, pve.urls[1]);
  await pve.setNodeOnline('pve2', false);
  await expect(viaSecond.send('GET', '/version')).rejects.toThrow('ECONNREFUSED');
  expect((await api.send('GET', '/nodes/pve2/qemu')).status).toBe(595);
  await pve.setNodeOnline('pve2', true);
  expect((await viaSecond.send('GET', '/nodes/pve2/qemu')).status).toBe(200);
});

test('under HA, power tasks only queue a request, and removal needs purge', async () => {
  const { pve, api } = await setUp();
  const vm = pve.addVm({ vmid: 100, pool, ha: true });
  expect((await api.send('POST', '/nodes/pve1/qemu/100/status/start')).data).toContain(':hastart:');
  await vi.waitUntil(() => vm.status === 'running', 30_000);
  expect((await api.send('POST', '/nodes/pve1/qemu/100/status/stop')).data).toContain(':hastop:');
  await vi.waitUntil(() => vm.status === 'stopped', 30_000);
  expect((await api.send('DELETE', '/nodes/pve1/qemu/100')).reason).toContain('used in HA resources');
  expect(await api.run('DELETE', '/nodes/pve1/qemu/100', { purge: 1 })).toBe('OK');
});

test("a destroy spares another VM's disk that was attached", async () => {
  const { pve, api } = await setUp();
  const { volid } = pve.addVolume('local:777/vm-777-disk-0.raw');
  const before = pve.snapshot();
  pve.addVm({ vmid: 100, pool, config: { scsi1: volid } });
  await api.run('DELETE', '/nodes/pve1/qemu/100', { 'destroy-unreferenced-disks': 1 });
  expect(pve.snapshot()).toEqual(before);
});

test('a ticket renews itself until it expires', async () => {
  const { pve } = await setUp();
  const api = apiClient(pve, null);
  const first = await api.send('POST', '/access/ticket', pve.login);
  const { data } = await api.send('POST', '/access/ticket', { ...pve.login, password: first.data.ticket });
  const headers = {
    Cookie: `PVEAuthCookie=${encodeURIComponent(data.ticket)}`,
    CSRFPreventionToken: data.CSRFPreventionToken,
  };
  expect(await api.run('POST', CLONE, { newid: 100, pool }, headers)).toBe('OK');
  pve.durations.ticketLifetime = 0;
  expect((await api.send('GET', '/version', {}, headers)).status).toBe(401);
});

test('an idle connection is closed without notice', async () => {
  const { pve } = await setUp({ durations: { keepAlive: 20 } });
  const { id, secret } = pve.tokens.driver;
  const socket = connect({ host: '127.0.0.1', port: pve.nodes[0].port, ca: pve.caCert });
  socket.write(
    `GET /api2/json/version HTTP/1.1\r\nHost: pve1\r\nAuthorization: PVEAPIToken=${id}=${secret}\r\n\r\n`,
  );
  const [[reply]] = await Promise.all([once(socket, 'data'), once(socket, 'close')]);
  expect(String(reply)).toContain('Connection: Keep-Alive');
  expect(String(reply)).not.toContain('timeout=');
});

test.each([
  [{ error: { status: 500, reason: 'no' } }, 500, false],
  [{ reset: true }, 'ECONNRESET', false],
  [{ loseReply: true }, 'ECONNRESET', true],
  [{ loseReply: { status: 596, reason: 'Broken pipe' } }, 596, true],
  [{ failTask: 'no' }, 200, false],
  [{ warnTask: 'careful' }, 200, true],
])('the fault %j on the second request answers %s, and clones: %s', async (fault, answer, clones) => {
  const { pve, api } = await setUp();
  pve.inject({ nth: 2, ...fault });
  await api.send('GET', '/version');
  const outcome = await api.send('POST', CLONE, { newid: 100, pool }).catch((error) => error);
  await pve.tasksFinished();
  expect([outcome.status ?? outcome.code, pve.cluster.vms.has(100)]).toEqual([answer, clones]);
  expect((await api.send('GET', '/version')).status).toBe(200);
});
