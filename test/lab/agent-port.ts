import { randomInt } from 'node:crypto';
import { connect } from 'node:net';
import type { AgentReply } from '../simulator/guest-backend.ts';

const DELIMITER = 0xff;

/**
 * Asks over a guest's agent port the way Proxmox does: a connection for each command, and a numbered
 * guest-sync-delimited before it, since replies to earlier callers may still be on their way.
 */
export async function askAgent(
  path: string,
  command: string,
  signal: AbortSignal,
): Promise<AgentReply | undefined> {
  const id = randomInt(1, 2 ** 31);
  const socket = connect({ path, signal });
  socket.write(`${JSON.stringify({ execute: 'guest-sync-delimited', arguments: { id } })}\n`);
  socket.write(`${JSON.stringify({ execute: command, arguments: {} })}\n`);

  let received = Buffer.alloc(0);
  try {
    for await (const chunk of socket) {
      received = Buffer.concat([received, chunk]);
      if (!received.includes(DELIMITER)) continue;
      const [sync, reply, rest] = received
        .subarray(received.lastIndexOf(DELIMITER) + 1)
        .toString()
        .split('\n');
      if (rest !== undefined && JSON.parse(sync).return === id) return JSON.parse(reply);
    }
  } catch (error) {
    if (error instanceof SyntaxError) throw error;
  }
  return undefined;
}
