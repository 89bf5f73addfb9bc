import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { localLeaseSource, nodeLeaseSource } from '../../src/address/dhcp.ts';
import { NodeReader } from '../../src/address/node-reader.ts';
import { parseEach } from '../../src/options/parse.ts';
import { withDeadline } from '../../src/support/waiting.ts';
import { temporaryDirectory } from '../support/harness.ts';
import { accessTo, sshServer } from '../support/ssh-server.ts';

const MAC = 'bc:24:11:0a:0b:0c';

function leaseFiles() {
  const paths = ["it's $(a) *", 'dhcpd.leases', 'absent'].map((name) => join(temporaryDirectory(), name));
  writeFileSync(paths[0], `0 ${MAC} 10.5.0.8 * *`);
  writeFileSync(paths[1], `lease 10.5.0.9 {\n hardware ethernet ${MAC};\n}`);
  return paths;
}

it('reads files of different servers on the node, whatever they are called, over one connection', async () => {
  const node = await sshServer();
  const reader = new NodeReader({ until() {} }, 'pve1', parseEach(accessTo(node)).settings);
  const source = nodeLeaseSource(reader, leaseFiles(), MAC);
  const findings = await withDeadline(20_000, undefined, (signal) =>
    Promise.all([source.look(signal), source.look(signal)]),
  );
  expect(findings).toMatchObject(Array(2).fill({ addresses: ['10.5.0.8', '10.5.0.9'] }));
  expect(node.seen.connections).toBe(1);
});

it('reads the files that are there, and keeps looking for a named one that is not', async () => {
  const paths = leaseFiles();
  expect((await localLeaseSource(paths, MAC).look()).addresses).toEqual(['10.5.0.8', '10.5.0.9']);
  expect(await localLeaseSource([paths[2]], MAC).look()).toMatchObject({
    note: expect.stringContaining('no such file'),
    unavailable: false,
  });
});

it('says so when a file is past the limit', async () => {
  const [path] = leaseFiles();
  writeFileSync(path, Buffer.alloc(2 ** 24 + 1));
  expect((await localLeaseSource([path], MAC).look()).note).toContain('larger than the limit of 16 MiB');
});
