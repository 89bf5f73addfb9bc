// What OpenSSH needs to log in to a machine.
import { join } from 'node:path';
import { KNOWN_HOSTS_FILE } from '../machine/directory.ts';
import { hasCode } from '../support/errors.ts';
import type { Invocation } from './invocation.ts';
import { gistOf } from './output.ts';
import { directoryOf, hasSecret, storedRecord, withMachine } from './store.ts';

/** The pinned host key makes the last known address safe to try, so SSH works without Proxmox. */
export async function addressForSsh(name: string, invocation: Invocation): Promise<string> {
  const { address: last, group } = storedRecord(name);
  if (last && !hasSecret(invocation.optionsFor(group))) return last;
  try {
    return await withMachine(name, invocation, (machine) => machine.address());
  } catch (error) {
    if (!last || !hasCode(error, 'proxmox', 'guest-unreachable')) throw error;
    console.error(`${name}: warning: using its last known address (${gistOf(error)})`);
    return last;
  }
}

/** `-o` settings that make OpenSSH accept only this machine's host key, at whatever address. */
export function pinningOptions(name: string): string[] {
  const knownHosts = JSON.stringify(join(directoryOf(name), KNOWN_HOSTS_FILE).replaceAll('%', '%%'));
  return [
    `UserKnownHostsFile=${knownHosts}`,
    'GlobalKnownHostsFile=/dev/null',
    `HostKeyAlias=${name.toLowerCase()}`,
    'StrictHostKeyChecking=yes',
    'CheckHostIP=no',
    'UpdateHostKeys=no',
    'IdentitiesOnly=yes',
  ].flatMap((setting) => ['-o', setting]);
}
