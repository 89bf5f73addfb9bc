import { once } from 'node:events';
import { createServer } from 'node:net';
import type { Server, Socket } from 'node:net';
import ssh2 from 'ssh2';
import type { AuthContext, Connection, ServerChannel } from 'ssh2';

interface SshdSettings {
  hostKey(): string;
  authorizedKeys(user: string): string[];
  /** Runs one command. `hangUp` cuts the connection under it. */
  run(command: string, user: string, channel: ServerChannel, hangUp: () => void): void;
}

/** Only a guest's own loopback addresses are ever bound. */
const isBindable = (address: string) => /^127\.\d+\.\d+\.\d+$/.test(address) || address === '::1';

function isAuthorized(context: AuthContext, lines: string[]) {
  if (context.method !== 'publickey') return false;
  const keys = lines.map((line) => ssh2.utils.parseKey(line));
  const key = keys.find(
    (parsed) => !(parsed instanceof Error) && parsed.getPublicSSH().equals(context.key.data),
  );
  if (!key || key instanceof Error) return false;
  return !context.signature || key.verify(context.blob!, context.signature, context.hashAlgo) === true;
}

function serve(client: Connection, socket: Socket, { authorizedKeys, run }: SshdSettings) {
  let user = '';
  // Clients hang up mid-handshake on purpose, when the host key is not the one they want.
  client.on('error', () => socket.destroy());
  client.on('authentication', (context) => {
    user = context.username;
    if (isAuthorized(context, authorizedKeys(user))) context.accept();
    else context.reject(['publickey']);
  });
  client.on('session', (acceptSession) => {
    const session = acceptSession();
    session.on('pty', (accept) => accept?.());
    session.on('exec', (accept, _reject, { command }) =>
      run(command, user, accept(), () => socket.destroySoon()),
    );
  });
}

/** An SSH server on some of the loopback addresses. */
export class Sshd {
  #listeners = new Map<string, Server>();
  #sockets = new Set<Socket>();
  #port: number;
  #settings: SshdSettings;

  constructor(port: number, settings: SshdSettings) {
    this.#port = port;
    this.#settings = settings;
  }

  #accept(socket: Socket) {
    this.#sockets.add(socket.setNoDelay());
    socket.on('close', () => this.#sockets.delete(socket));
    const server = new ssh2.Server({ hostKeys: [this.#settings.hostKey()] }, (client) =>
      serve(client, socket, this.#settings),
    );
    server.injectSocket(socket);
  }

  /** Listens on exactly these addresses from now on. Losing one drops the connections made to it. */
  async listenOn(addresses: string[]) {
    for (const [address, listener] of this.#listeners) {
      if (addresses.includes(address)) continue;
      listener.close();
      this.#listeners.delete(address);
      for (const socket of this.#sockets) if (socket.localAddress === address) socket.destroy();
    }
    const added = addresses.filter((address) => isBindable(address) && !this.#listeners.has(address));
    await Promise.all(added.map((address) => this.#listen(address)));
  }

  async #listen(address: string) {
    const listener = createServer((socket) => this.#accept(socket));
    this.#listeners.set(address, listener);
    try {
      await once(listener.listen(this.#port, address), 'listening');
    } catch (error) {
      // Two guests with one address: the first keeps answering, as on a real network.
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
      this.#listeners.delete(address);
    }
  }
}
