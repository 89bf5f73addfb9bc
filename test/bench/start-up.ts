import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** Milliseconds from launch until the first line of output, which for a plugin is its address. */
export async function untilFirstLine(binary, args = []) {
  const began = performance.now();
  const child = spawn(binary, args, {
    env: { PATH: process.env.PATH, MACHINE_PLUGIN_TOKEN: '42', MACHINE_PLUGIN_DRIVER_NAME: 'pve' },
  });
  await once(child.stdout, 'data');
  const ms = performance.now() - began;
  child.kill('SIGKILL');
  await once(child, 'close');
  return ms;
}
