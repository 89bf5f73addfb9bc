import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

export type QemuProcess = Awaited<ReturnType<typeof launchQemu>>;

/** Starts QEMU on the lab's node, and resolves once its monitor takes commands. */
export async function launchQemu(args: string[]) {
  const child = spawn('ip', ['netns', 'exec', 'node', 'qemu-system-x86_64', ...args]);
  const complaint = text(child.stderr);
  const exited = new Promise<void>((resolve) => child.once('close', () => resolve()));
  // A write to a QEMU that has gone is reported by the missing reply.
  child.stdin.on('error', () => {});
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();

  async function command(execute: string, parameters = {}): Promise<void> {
    child.stdin.write(`${JSON.stringify({ execute, arguments: parameters })}\n`);
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const message = JSON.parse(line.value);
      if (message.error) throw new Error(`QEMU refused ${execute}: ${message.error.desc}`);
      if ('return' in message) return;
    }
    throw new Error(`QEMU has exited: ${await complaint}`);
  }

  await command('qmp_capabilities');
  return {
    command,
    exited,
    async kill() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
