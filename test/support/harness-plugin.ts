// The built plugin, driven as its clients drive it.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { atEnd, temporaryDirectory } from './harness.ts';
import { launchPlugin, newMachineConfig, type LaunchOptions } from './plugin-client.ts';

/** A plugin that has been given a new or a saved configuration, and ends with the test. */
export async function openPlugin(config: object, options?: LaunchOptions) {
  const plugin = await launchPlugin(options);
  atEnd(() => plugin.kill());
  await plugin.open(config);
  return plugin;
}

/** Everything up to PreCreateCheck. */
export async function prepareInPlugin(env: NodeJS.ProcessEnv, flags = {}, name = 'web-1') {
  const store = temporaryDirectory();
  const directory = join(store, 'machines', name);
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const plugin = await openPlugin(newMachineConfig(name, store), { env });
  await plugin.setFlags(flags);
  return { plugin, directory };
}

/** Everything up to Create. `planned` is all that a client has if Create fails or is killed. */
export async function planInPlugin(...args: Parameters<typeof prepareInPlugin>) {
  const prepared = await prepareInPlugin(...args);
  await prepared.plugin.call('PreCreateCheck');
  return { ...prepared, planned: await prepared.plugin.save() };
}

export async function createInPlugin(...args: Parameters<typeof prepareInPlugin>) {
  const prepared = await planInPlugin(...args);
  await prepared.plugin.call('Create');
  return { ...prepared, saved: await prepared.plugin.save() };
}

/** One call in a process of its own, as in `docker-machine rm` or `ip`. */
export async function callPlugin(config: object, method: string, options?: LaunchOptions) {
  const plugin = await openPlugin(config, options);
  return plugin.call(method).finally(() => plugin.close());
}
