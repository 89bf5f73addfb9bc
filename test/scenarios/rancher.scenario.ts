import { describe, expect, test } from 'vitest';
import { libmachine } from './support/libmachine.ts';
import { vmsNamed } from './support/proxmox.ts';
import { extras } from './support/site.ts';

describe.skipIf(!extras.goClient)("Rancher's jobs", () => {
  test('create runs the install script, and later jobs work from the restored directory', async () => {
    const { name, createWith, moveToNewPod, inspect, client, remove } = libmachine('rancher');

    await createWith('hostname >/var/lib/installed');
    await moveToNewPod();

    const { state, ip, driver } = await inspect();
    expect(state).toBe('Running');
    expect(driver.IPAddress).toBe(ip);
    expect(await client('ssh', name, 'cat /var/lib/installed')).toBe(name);
    await remove();
  });

  test("a failing install script's words are in the job's log, and the VM is rolled back", async () => {
    const { name, createWith } = libmachine('rancher-fail');

    await expect(createWith('echo "[FATAL] registration $((400 + 1))" >&2; exit 1')).rejects.toThrow(
      '[FATAL] registration 401',
    );

    expect(await vmsNamed(name)).toEqual([]);
  });

  test('a create job that was killed midway is removed with what was saved before it began', async () => {
    const { name, killCreateAt, moveToNewPod, remove } = libmachine('rancher-kill');

    await killCreateAt("Finding the guest's address");
    await moveToNewPod('id_rsa*');

    expect(await vmsNamed(name)).toMatchObject([{ status: 'running' }]);
    await remove();
  });
});
