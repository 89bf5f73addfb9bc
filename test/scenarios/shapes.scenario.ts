import { expect, test } from 'vitest';
import { create, failureOf } from './support/machines.ts';
import { extras } from './support/site.ts';

const GIB = 2 ** 30;

test('the filesystem fills a grown disk, an extra disk has its serial, and a second NIC takes no default route', async () => {
  const { address, ssh } = await create('shaped', {
    'disk-size': '40G',
    'extra-disk': 'size=1G,serial=scratch-1',
    'extra-network': extras.secondBridge && `bridge=${extras.secondBridge}`,
  });

  expect(Number(await ssh('findmnt --bytes --noheadings --output SIZE /'))).toBeGreaterThan(36 * GIB);
  expect(
    await ssh('lsblk --bytes --nodeps --noheadings --output SIZE /dev/disk/by-id/virtio-scratch-1'),
  ).toBe(`${GIB}`);
  if (!extras.secondBridge) return;

  const interfaces = async () =>
    JSON.parse(await ssh('ip -json -4 address')).filter(({ ifname }) => ifname.startsWith('e'));
  // The boot does not wait for an extra NIC's lease.
  await expect.poll(interfaces, { timeout: 60_000 }).toHaveLength(2);
  const primary = (await interfaces()).find(({ addr_info }) => addr_info[0].local === address);
  expect(JSON.parse(await ssh('ip -json route show default'))).toMatchObject([{ dev: primary.ifname }]);
});

test.skipIf(!extras.staticAddress)(
  'a static address needs no source, and is refused while it answers',
  async () => {
    const options = {
      ip: extras.staticAddress,
      gateway: extras.gateway,
      template: extras.agentlessTemplate ?? process.env.PVE_TEMPLATE,
    };
    const { address, ssh, found } = await create('static', options);

    expect(found()).toEqual({ address: extras.staticAddress!.split('/')[0], source: 'static' });
    expect(await ssh('ip -oneline -4 address')).toContain(` ${extras.staticAddress} `);
    expect(await ssh('ip -4 address show dynamic')).toBe('');
    expect(await ssh('ip route show default')).toContain(extras.gateway ?? '');

    const { message } = await failureOf('static-twin', options);
    expect(message).toContain(`${address} already answers`);
    expect(message).toContain('nothing was changed');
  },
);
