// Start-up time is held by checking what gets loaded, which unlike a stopwatch is the same on every run.
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { startSimulator } from './simulator/index.ts';
import { launchPlugin, newMachineConfig } from './support/plugin-client.ts';

const RECORDER = `process.on('exit', () => require('fs').writeFileSync(
  __dirname + '/loaded', [...Object.keys(require.cache), ...process.moduleLoadList].join('\\n')))`;

async function modulesLoadedBy(conversation, env = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'bundle-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const recorder = join(directory, 'recorder.cjs');
  writeFileSync(recorder, RECORDER);
  const plugin = await launchPlugin({
    env: { ...env, NODE_OPTIONS: `--require ${JSON.stringify(recorder)}` },
  });
  await plugin.open(newMachineConfig('web-1', directory));
  await conversation(plugin);
  await plugin.close();
  return readFileSync(join(directory, 'loaded'), 'utf8');
}

it('the plugin lists its flags without loading a large package or TLS', async () => {
  const loaded = await modulesLoadedBy((plugin) => plugin.flags());
  const parsedBytes = loaded.match(/^.*\.cjs$/gm).reduce((sum, file) => sum + statSync(file).size, 0);
  expect(parsedBytes).toBeLessThan(150_000);
  expect(loaded).not.toContain('NativeModule tls');
});

it('a create loads neither fetch nor HTTP/2, and nothing from outside the bundle', async () => {
  const pve = await startSimulator();
  onTestFinished(() => pve.close());
  const loaded = await modulesLoadedBy(async (plugin) => {
    await plugin.setFlags();
    await plugin.call('PreCreateCheck');
    await plugin.call('Create');
  }, pve.env);
  expect(loaded).toContain('NativeModule tls');
  expect(loaded.match(/undici|http2|node_modules\/.*/g)).toBeNull();
});
