import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { STOCK_IMAGES } from '../../src/template/image.ts';
import { shellWith, simulatedShell } from '../cli/shell.ts';
import type { SimulatorOptions } from '../simulator/index.ts';
import { watchForLitter, writesTo } from '../support/harness.ts';
import { QCOW2 as IMAGE } from './image-bytes.ts';

const sumOf = (algorithm: string) => createHash(algorithm).update(IMAGE).digest('hex');
const WRONG_SUM = '0'.repeat(64);

async function emptyProxmox(options?: SimulatorOptions) {
  const shell = await simulatedShell({ template: false, ...options });
  shell.pve.grant('/nodes', ['Sys.AccessNetwork']);
  return { ...shell, file: shell.cli.write('Cloud_1.0.qcow2', IMAGE), noLitter: watchForLitter(shell.pve) };
}

/** Serves the image with these files beside it, which, as on a mirror, are reached by a redirect. */
async function publish(lists: Record<string, string>) {
  const server = createServer(({ url = '' }, response) => {
    const list = lists[url.replace('/mirror/', '')];
    if (url === '/cloud.img') response.end(IMAGE);
    else if (!url.startsWith('/mirror/')) response.writeHead(302, { location: `/mirror${url}` }).end();
    else response.writeHead(list ? 200 : 404).end(list);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/cloud.img`;
}

test.for([8, 9] as const)(
  'on %i, a local file becomes a template that machines can be made from',
  async (version) => {
    const { pve, cli, file } = await emptyProxmox({ version });
    const { stdout, stderr } = await cli.ok(
      `template create ${file} --tags base --memory 1G --vmid-range 9000-9099`,
    );

    expect(stderr).toContain('Uploading: 100%');
    expect(stdout).toContain('pve-provision create --template Cloud-1.0 NAME');
    expect(pve.vm(9000)).toMatchObject({
      pool: 'rancher',
      config: {
        template: '1',
        memory: '1024',
        tags: 'base',
        agent: '1',
        serial0: 'socket',
        scsihw: 'virtio-scsi-single',
        scsi0: expect.stringContaining('size=16G'),
        description: expect.stringContaining(sumOf('sha256')),
      },
    });
    expect(pve.volumes('import')).toEqual([]);
    await cli.ok('create web --template Cloud-1.0');

    expect(await cli(`template create ${file}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('already has a template named Cloud-1.0'),
    });
  },
);

test.for([
  ['sha512', { SHA512SUMS: `${'1'.repeat(128)}  other.img\n${sumOf('sha512')}  cloud.img\n` }],
  ['sha256', { SHA256SUMS: `${sumOf('sha256')} *cloud.img\r\n` }],
] as const)(
  'the node downloads a URL, and checks the %s sum published beside it',
  async ([algorithm, lists]) => {
    const { pve, cli } = await emptyProxmox();

    expect(await cli.json(`template create ${await publish(lists)}`)).toEqual({
      name: 'cloud',
      vmid: 100,
      node: 'pve1',
    });
    expect(pve.requestsTo('/download-url')).toMatchObject([{ params: { checksum: sumOf(algorithm) } }]);
    expect(pve.volumes('import')).toEqual([]);
  },
);

test('a short name stands for the stock image', async () => {
  const { pve, cli } = await emptyProxmox();
  pve.offerDownload(STOCK_IMAGES['debian-13'], IMAGE);

  expect(await cli.json(`template create debian-13 --checksum sha256:${sumOf('sha256')}`)).toMatchObject({
    name: 'debian-13',
  });
});

test('a download with the wrong sum leaves nothing', async () => {
  const { cli, noLitter } = await emptyProxmox();
  const url = await publish({ SHA256SUMS: `${WRONG_SUM}  cloud.img` });

  expect(await cli(`template create ${url}`)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('checksum mismatch'),
  });
  await noLitter();
});

test('an image that cannot be right is refused before any request', async () => {
  const { pve, cli, file } = await emptyProxmox();
  const complaints = {
    [`${file} --checksum ${WRONG_SUM}`]: `has the sha256 sum ${sumOf('sha256')}`,
    [`${file} --checksum abc`]: 'expected a SHA-256 or SHA-512',
    [cli.write('page.qcow2', '<html>')]: 'is not a qcow2, vmdk or partitioned raw',
    [cli.write('cloud.raw.xz', '')]: 'unpacked',
    debian: 'one of debian-12, debian-13',
    [await publish({ SHA256SUMS: `${WRONG_SUM}  other.img` })]:
      'SHA512SUMS: status 404; SHA256SUMS: does not list it',
    [await publish({ SHA512SUMS: 'x'.repeat(2 ** 21) })]: 'larger than the limit of 1 MiB',
    'http://ann:hunter2@127.0.0.1/cloud.img': 'holds a login',
  };

  for (const [words, complaint] of Object.entries(complaints))
    expect(await cli(`template create ${words}`)).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(complaint),
    });
  expect(pve.requests).toEqual([]);
});

test('a Proxmox before 8.4 is refused, and nothing is changed', async () => {
  const { pve, cli, file } = await emptyProxmox({ version: 8 });
  const body = JSON.stringify({ data: { version: '8.3.5', release: '8.3' } });
  pve.inject({ match: 'GET /version', error: { status: 200, reason: 'OK', body } });

  expect((await cli(`template create ${file}`)).stderr).toContain(
    'Proxmox VE 8.3 cannot import a disk image',
  );
  expect(writesTo(pve)).toEqual([]);
});

test('a missing right to download is named, and nothing is changed', async () => {
  const { pve } = await simulatedShell();
  const { code, stderr } = await shellWith(pve.env)(
    `template create ${await publish({})} --checksum ${WRONG_SUM}`,
  );

  expect(code).toBe(3);
  expect(stderr).toContain('lacks Sys.AccessNetwork on /nodes/pve1');
  expect(writesTo(pve)).toEqual([]);
});

const WRITES = [
  '/upload',
  /POST .*\/qemu$/,
  /DELETE .*\/content/,
  '/resize',
  '/template',
  /P(?:UT|OST) .*\/config/,
];

test.for(WRITES)('a refusal of %s rolls everything back', async (match) => {
  const { pve, cli, file, noLitter } = await emptyProxmox();
  pve.inject({ match, error: { status: 500, reason: 'out of order' } });

  expect(await cli(`template create ${file}`)).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/Cause: .*out of order/),
  });
  await noLitter();
});

test.for([...WRITES, '/download-url'])('a lost reply to %s still gives one template', async (match) => {
  const { pve, cli, file } = await emptyProxmox();
  const fault = pve.inject({ match, loseReply: true });
  const image = match === '/download-url' ? await publish({}) : file;
  await cli.ok(`template create ${image} --checksum ${sumOf('sha256')}`);

  expect(fault.hits).toHaveLength(1);
  expect(pve.vms()).toMatchObject([{ config: { template: '1' } }]);
  expect(pve.volumes('import')).toEqual([]);
});

test('an interruption while Proxmox copies an uploaded image leaves nothing', async () => {
  const { pve, cli, file, noLitter } = await emptyProxmox({ durations: { upload: 200 } });
  const interruption = new AbortController();
  pve.inject({ match: '/upload', after: () => interruption.abort() });

  expect((await cli(`template create ${file}`, {}, interruption.signal)).code).toBe(130);
  await noLitter();
});

test('a request that got no reply is repeated with its VMID, even if a lower one comes free', async () => {
  const { pve, cli, file } = await emptyProxmox();
  pve.addVm({ vmid: 100 });
  pve.inject({ match: /POST .*\/qemu$/, before: () => pve.deleteVm(100), reset: true });
  await cli.ok(`template create ${file}`);

  expect(pve.requestsTo(/POST .*\/qemu$/).map(({ params }) => params.vmid)).toEqual(['101', '101']);
});

test.for(['/download-url', /POST .*\/qemu$/])('an interruption during %s leaves nothing', async (match) => {
  const { pve, cli, noLitter } = await emptyProxmox({ durations: { upload: 200, fullClone: 200 } });
  const interruption = new AbortController();
  pve.inject({ match, after: () => interruption.abort() });
  const line = `template create ${await publish({})} --checksum ${sumOf('sha256')}`;

  expect((await cli(line, {}, interruption.signal)).code).toBe(130);
  await noLitter();
});
