import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  callPlugin,
  createInPlugin,
  openPlugin,
  planInPlugin,
  prepareInPlugin,
} from '../support/harness-plugin.ts';
import { concurrently, failureOf, simulate, watchForLitter, writesTo } from '../support/harness.ts';

concurrently('the driver', () => {
  test.each([8, 9] as const)('answers every method in the life of a machine on %i', async (version) => {
    const pve = await simulate({ version });
    const noLitter = watchForLitter(pve);
    const { saved, directory } = await createInPlugin(pve.env);
    const plugin = await openPlugin(saved);
    const address = saved.IPAddress;
    const answers = {
      DriverName: 'pve',
      GetMachineName: 'web-1',
      GetIP: address,
      GetSSHHostname: address,
      GetURL: `tcp://${address}:2376`,
      GetSSHUsername: 'service',
      GetSSHPort: pve.sshPort,
      GetSSHKeyPath: join(directory, 'id_rsa'),
    };
    for (const [method, answer] of Object.entries(answers)) expect(await plugin.call(method)).toBe(answer);
    await expect(plugin.call('GetIPv6')).rejects.toThrow('IPv4');
    await pve.pauseVm(100);
    expect(await plugin.state()).toBe('Paused');
    for (const [method, state] of Object.entries({
      Stop: 'Stopped',
      Start: 'Running',
      Restart: 'Running',
      Kill: 'Stopped',
    })) {
      await plugin.call(method);
      expect(await plugin.state()).toBe(state);
    }
    expect((await failureOf(plugin.call('GetURL'))).message).toBe('Host is not running');
    // Clients mix standard output into that of `ip` and `env`.
    expect(plugin.stdout()).toBe('');
    await plugin.call('Remove');
    await noLitter();
    expect(await plugin.close()).toEqual({ code: 0, signal: null });
  });

  test('saves the fields and the private key files that Rancher reads', async () => {
    const pve = await simulate();
    const { saved, directory, plugin } = await createInPlugin(pve.env);
    const guest = pve.guests.get('web-1');
    expect(saved).toMatchObject({
      MachineName: 'web-1',
      IPAddress: guest.address,
      PrivateIPAddress: guest.address,
      IPv6Address: '',
      SSHUser: 'service',
      SSHPort: pve.sshPort,
      SwarmMaster: false,
      PVE: { format: 1 },
    });
    expect(statSync(join(directory, 'id_rsa')).mode & 0o777).toBe(0o600);
    expect(JSON.stringify(guest.seed.config.users)).toContain(
      readFileSync(join(directory, 'id_rsa.pub'), 'utf8').trim(),
    );
    expect(plugin.stdout()).toContain('Cloned template 9000 to VM 100');
  });

  test('needs only url, a token and template, even for a template with a cloud-init drive', async () => {
    const pve = await simulate({ template: { cloudInitDrive: 'ide2' } });
    const { PVE_RESOURCE_POOL: _pool, ...env } = pve.env;
    await createInPlugin(env);
    expect(pve.vm('web-1')).toMatchObject({ pool: pve.pool, status: 'running' });
    expect(JSON.stringify(pve.vm('web-1').config)).not.toMatch(/cloudinit|\.iso/);
  });

  test("gives all sixteen options of Stellatarum's driver their meaning", async () => {
    const net1 = 'virtio=BC:24:11:00:00:01,bridge=vmbr0';
    const pve = await simulate({ template: { config: { net1, ide0: 'none,media=cdrom' } } });
    const { saved } = await createInPlugin(
      {},
      {
        'pve-url': pve.url,
        'pve-insecure-tls': true,
        'pve-token-id': pve.tokens.admin.id,
        'pve-token-secret': pve.tokens.admin.secret,
        'pve-resource-pool': pve.pool,
        'pve-template': 9000,
        'pve-iso-device': 'ide0',
        'pve-network-interface': 'net1',
        'pve-ssh-user': 'ops',
        'pve-ssh-port': pve.sshPort,
        'pve-processor-sockets': '2',
        'pve-processor-cores': '3',
        'pve-memory': '4096',
        'pve-memory-balloon': '0',
        'pve-full-clone': true,
        'pve-tags': 'web,prod',
      },
    );
    const { config, pool } = pve.vm('web-1');
    expect(config).toMatchObject({
      sockets: '2',
      cores: '3',
      memory: '4096',
      balloon: '0',
      tags: 'docker-machine;prod;web',
    });
    expect([pool, config.scsi0]).toEqual([pve.pool, expect.not.stringContaining('base-')]);
    expect(pve.requestsTo(/^PUT/)[0].params.ide0).toMatch(/\.iso,media=cdrom$/);
    expect(saved).toMatchObject({ SSHUser: 'ops', SSHPort: pve.sshPort });
    expect(saved.IPAddress).toBe(pve.guests.dhcp.reserve(/=([\w:]+)/.exec(config.net1)[1].toLowerCase()));
  });

  test('refuses bad flags and a failed preflight before anything changes', async () => {
    const pve = await simulate();
    await expect(prepareInPlugin(pve.env, { 'pve-memory': 'lots' })).rejects.toThrow(/^memory: /);
    await expect(planInPlugin(pve.env, { 'pve-template': 9999 })).rejects.toThrow('preflight failed');
    expect(writesTo(pve)).toEqual([]);
  });
});

concurrently('the words "not found", which make Rancher forget a machine,', () => {
  test('are said of a VM that is gone, whose removal succeeds', async () => {
    const pve = await simulate();
    const { saved } = await createInPlugin(pve.env);
    await pve.deleteVm(100);
    for (const config of [saved, { MachineName: 'never-created' }]) {
      const plugin = await openPlugin(config);
      await expect(plugin.state()).rejects.toThrow('not found');
      await plugin.call('Remove');
    }
  });

  test('are not passed on from Proxmox or a web server', async () => {
    const pve = await simulate();
    const { saved } = await createInPlugin(pve.env);
    pve.inject({ times: Infinity, error: { status: 404, reason: 'Not Found' } });
    const { message } = await failureOf(callPlugin(saved, 'Remove'));
    expect(message).toContain('404');
    expect(message).not.toMatch(/not found/i);
  });
});
