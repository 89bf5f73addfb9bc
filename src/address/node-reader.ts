import type { SshSession } from '../guest/ssh.ts';
import type { Settings } from '../options/table.ts';
import type { Api } from '../proxmox/api.ts';
import { nodeAddress } from '../proxmox/cluster.ts';
import { bareHost } from '../support/ip.ts';

/** Where a node is: as the user said, else as the cluster says, else where the API is. */
export async function hostOfNode(api: Api, node: string, { nodeSshUser }: Settings): Promise<string> {
  return (
    nodeSshUser?.host ?? (await nodeAddress(api, node)) ?? bareHost(new URL(api.connection.transport.url))
  );
}

/** One SSH connection to a node, opened when first needed and shared by the sources that read there. */
export class NodeReader {
  #session?: Promise<SshSession>;

  constructor(
    private readonly api: Api,
    private readonly node: string,
    private readonly settings: Settings,
  ) {}

  async run(name: string, script: string, signal: AbortSignal): Promise<string> {
    const opened = (this.#session ??= this.#open(signal));
    const session = await opened;
    const output = await session.run(name, script, signal);
    if (!session.isOpen && this.#session === opened) this.#session = undefined;
    return output;
  }

  async #open(signal: AbortSignal): Promise<SshSession> {
    const { nodeSshUser, nodeSshKey, nodeSshFingerprint } = this.settings;
    const { user = '', port = 22 } = nodeSshUser ?? {};
    const { logInToNode } = await import('../guest/node-shell.ts');
    const host = await hostOfNode(this.api.until(signal), this.node, this.settings);
    const session = await logInToNode(
      { host, port, user, privateKey: nodeSshKey, fingerprints: nodeSshFingerprint },
      signal,
    );
    signal.addEventListener('abort', () => session.close());
    if (signal.aborted) session.close();
    return session;
  }
}
