import { expect, test } from 'vitest';
import { libmachine } from '../scenarios/support/libmachine.ts';
import { leastPrivileges } from '../simulator/world.ts';
import { pve } from './proxmox.ts';

test("Rancher's remove job uses a token that was rotated after the create", async () => {
  const { name, environment, createWith, moveToNewPod, client, remove } = libmachine('rotation');
  const issueToken = () => pve.envFor(pve.addToken('rancher@pve!rotating', leastPrivileges(pve.cluster)));
  Object.assign(environment, issueToken());
  await createWith('true');
  await moveToNewPod();

  const rotated = issueToken();
  await expect(client('rm', name)).rejects.toThrow(/token/i);
  expect(pve.vm(name).status).toBe('running');

  Object.assign(environment, rotated);
  await remove();
});
