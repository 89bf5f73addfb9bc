// Launches any driver binary as docker-machine does, and calls it.
//
//   const plugin = await launchPlugin({ env });
//   await plugin.open(newMachineConfig('web', storePath));
//   await plugin.setFlags({ 'pve-template': 9000 });
//   await plugin.call('PreCreateCheck');
//   await plugin.call('Create');
//   const saved = await plugin.save();
//   await plugin.close();
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { type DeclaredFlag, resolveFlags, toDeclaredFlag } from './plugin-flags.ts';
import { connectRpc, rpcFlags } from './rpc-client.ts';

export const PLUGIN_BINARY = fileURLToPath(new URL('../../bin/docker-machine-driver-pve', import.meta.url));

/** What GetState's numbers mean. */
const STATES = 'None Running Paused Saved Stopped Stopping Starting Error Timeout NotFound'.split(' ');

const HEARTBEAT_INTERVAL_MS = 5000;

export interface LaunchOptions {
  /** Our built plugin when unset. */
  binary?: string;
  /** rancher-machine passes its whole command line; docker-machine passes nothing. */
  args?: string[];
  /** The plugin's environment, besides PATH. Nothing else is inherited, so no real PVE_* can leak in. */
  env?: NodeJS.ProcessEnv;
}

export type Plugin = Awaited<ReturnType<typeof launchPlugin>>;

/** The configuration that a client gives a machine it is about to create. */
export function newMachineConfig(name: string, storePath: string) {
  return {
    IPAddress: '',
    MachineName: name,
    SSHUser: '',
    SSHPort: 0,
    SSHKeyPath: '',
    StorePath: storePath,
    SwarmMaster: false,
    SwarmHost: '',
    SwarmDiscovery: '',
  };
}

export async function launchPlugin({ binary = PLUGIN_BINARY, args = [], env = {} }: LaunchOptions = {}) {
  const { child, output, exited, address } = await startProcess(binary, args, env);
  const rpc = await connectRpc(address).catch((error) => {
    child.kill('SIGKILL');
    throw error;
  });
  const heartbeat = setInterval(
    () => rpc.call('Heartbeat').catch(() => clearInterval(heartbeat)),
    HEARTBEAT_INTERVAL_MS,
  );
  void exited.then(() => clearInterval(heartbeat));

  const flags = async (): Promise<DeclaredFlag[]> => (await rpc.call('GetCreateFlags')).map(toDeclaredFlag);

  return {
    pid: child.pid,
    address,
    /** Resolves with `{ code, signal }` once the process has ended and its output is complete. */
    exited,
    /** What the plugin has printed after its address. */
    stdout: () => output.stdout.slice(address.length + 1),
    stderr: () => output.stderr,
    /** Calls a method by its wire name, such as `GetIP`. */
    call: rpc.call,
    flags,
    /** The calls that begin every conversation. Takes a new or a saved configuration. */
    async open(config: object) {
      const version = await rpc.call('GetVersion');
      if (version !== 1) throw new Error(`The plugin speaks version ${version} of the protocol`);
      await rpc.call('SetConfigRaw', Buffer.from(JSON.stringify(config)));
      await rpc.call('GetMachineName');
    },
    /** Sends every declared flag, from `given` (keyed as `pve-url`), else the environment, else its default. */
    async setFlags(given: Record<string, unknown> = {}) {
      await rpc.call('SetConfigFromFlags', rpcFlags(resolveFlags(await flags(), given, env)));
    },
    /** The configuration that a client would now write to config.json. */
    save: async () => JSON.parse((await rpc.call('GetConfigRaw')).toString()),
    state: async () => STATES[await rpc.call('GetState')],
    /** Ends the conversation as a successful command does. */
    async close() {
      // A Go plugin may exit before its answer to Close is out.
      await rpc.call('Close').catch(() => {});
      rpc.disconnect();
      return exited;
    },
    /** Vanishes as a failed or killed client does: no Close, and nobody reading the pipes. */
    disconnect() {
      rpc.disconnect();
      child.stdout.destroy();
      child.stderr.destroy();
      return exited;
    },
    kill(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return exited;
    },
  };
}

async function startProcess(binary: string, args: string[], env: NodeJS.ProcessEnv) {
  const child = spawn(binary, args, {
    env: { PATH: process.env.PATH, ...env, MACHINE_PLUGIN_TOKEN: '42', MACHINE_PLUGIN_DRIVER_NAME: 'pve' },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const exited = new Promise<{ code: number | null; signal: string | null }>((resolve) =>
    child.once('close', (code, signal) => resolve({ code, signal })),
  );
  const address = await new Promise<string>((resolve, reject) => {
    child.once('error', reject);
    child.stdout.setEncoding('utf8').on('data', (text) => {
      output.stdout += text;
      if (output.stdout.includes('\n')) resolve(output.stdout.split('\n', 1)[0]);
    });
    void exited.then(() =>
      reject(new Error(`${binary} ended without printing an address:\n${output.stderr}`)),
    );
  });
  return { child, output, exited, address };
}
