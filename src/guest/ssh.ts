import type { Socket } from 'node:net';
import { NodeSSH, type Config } from 'node-ssh';
import { messageOf } from '../support/errors.ts';
import { abortable } from '../support/waiting.ts';
import { dial, SshFailure } from './dial.ts';

interface SshTarget {
  host: string;
  port: number;
  /** Receives the key in its wire form. Nothing is sent to a server whose key it rejects. */
  acceptsHostKey: (key: Buffer) => boolean;
  hostKeyTypes?: NonNullable<Config['algorithms']>['serverHostKey'];
}

interface SshLogin {
  username: string;
  privateKey?: string;
  agent?: string;
}

const CONNECT_TIMEOUT_MS = 2000;
const HANDSHAKE_TIMEOUT_MS = 20_000;
const LARGEST_OUTPUT_BYTES = 32 * 2 ** 20;

export function guestTarget(host: string, port: number, hostKey: string): SshTarget {
  const acceptsHostKey = (key: Buffer): boolean => key.toString('base64') === hostKey.split(' ')[1];
  return { host, port, acceptsHostKey, hostKeyTypes: ['ssh-ed25519'] };
}

export class SshSession {
  constructor(
    private readonly ssh: NodeSSH,
    private readonly socket: Socket,
  ) {}

  get isOpen(): boolean {
    return this.ssh.isConnected();
  }

  /**
   * Runs a script with `sh`, whatever the login shell is; `name` shows in the process list. Returns its
   * output, which is cut short if the connection drops, and throws if it was refused, or failed with a complaint.
   */
  async run(
    name: string,
    script: string,
    signal: AbortSignal,
    onLine?: (line: string) => void,
  ): Promise<string> {
    let pending = '';
    let received = 0;
    const count = (chunk: Buffer): void => {
      received += chunk.length;
      if (received > LARGEST_OUTPUT_BYTES) this.close();
    };
    const onStdout = (chunk: Buffer): void => {
      count(chunk);
      if (!onLine) return;
      const lines = (pending + chunk.toString()).split('\n');
      pending = lines.pop() ?? '';
      lines.forEach((line) => onLine(line));
    };
    const finished = this.ssh.execCommand(`sh -s ${name}`, { stdin: script, onStdout, onStderr: count }).then(
      ({ stdout, stderr, code }) => {
        if (!code || (stdout && !stderr)) return stdout;
        throw new SshFailure(
          'login-refused',
          stderr.replace(/\s+/g, ' ').slice(-300) || `exit status ${code}`,
        );
      },
      () => '',
    );
    return abortable(finished, signal);
  }

  close(): void {
    this.ssh.dispose();
    this.socket.destroySoon();
  }
}

function methodsFor({ privateKey, agent }: SshLogin): ('publickey' | 'agent')[] {
  if (privateKey) return ['publickey'];
  return agent ? ['agent'] : [];
}

export async function logIn(target: SshTarget, login: SshLogin, signal: AbortSignal): Promise<SshSession> {
  const socket = await dial(target.host, target.port, CONNECT_TIMEOUT_MS, signal);
  const ssh = new NodeSSH();
  let keyAccepted: boolean | undefined;
  try {
    const connected = ssh.connect({
      ...login,
      sock: socket,
      // A server logs, and may penalise, each method that is tried in vain.
      authHandler: methodsFor(login),
      hostVerifier: (key: Buffer) => (keyAccepted = target.acceptsHostKey(key)),
      algorithms: { serverHostKey: target.hostKeyTypes },
      readyTimeout: HANDSHAKE_TIMEOUT_MS,
      // A rebooting guest often leaves without a word.
      keepaliveInterval: 3000,
      keepaliveCountMax: 10,
    });
    await abortable(connected, signal);
    // The library stops listening for errors here, and one that nobody hears ends the process.
    ssh.connection?.on('error', () => socket.destroy());
    return new SshSession(ssh, socket);
  } catch (error) {
    socket.destroy();
    signal.throwIfAborted();
    if (keyAccepted === false || /no matching host key/.test(messageOf(error))) {
      throw new SshFailure('wrong-key', 'answers SSH with another host key');
    }
    if ((error as { level?: string }).level === 'client-authentication') {
      throw new SshFailure(
        'login-refused',
        `has the right host key but refuses the login of ${login.username}`,
      );
    }
    throw new SshFailure('no-handshake', `does not complete an SSH handshake (${messageOf(error)})`);
  }
}

/** Succeeds once the server has signed with its host key, without logging in. */
export async function proveHostKey(target: SshTarget, signal: AbortSignal): Promise<void> {
  try {
    (await logIn(target, { username: 'none' }, signal)).close();
  } catch (error) {
    if (!(error instanceof SshFailure && error.stage === 'login-refused')) throw error;
  }
}
