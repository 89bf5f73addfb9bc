import type { Report } from '../support/progress.ts';
import { abortable, withDeadline } from '../support/waiting.ts';
import type { Cause } from './errors.ts';
import { loginWith, type Credentials, type Login } from './login.ts';
import { retry } from './retry.ts';
import { Transport, type Parameters, type Request } from './transport.ts';
import type { Trust } from './trust.ts';

type ConnectionSettings = Credentials & Trust & { url?: string[]; timeout: number };

/** Open sockets and a login. */
interface Connection {
  transport: Transport;
  login: Login;
}

const CONNECTION_FIELDS: (keyof ConnectionSettings)[] = [
  'url',
  'tokenId',
  'tokenSecret',
  'username',
  'password',
  'caCert',
  'tlsFingerprint',
  'insecureTls',
  'timeout',
];

const connections = new Map<string, Connection>();

/** Machines with the same settings share a connection, so that a fleet costs no more handshakes than one. */
function connectTo(settings: ConnectionSettings): Connection {
  const key = JSON.stringify(CONNECTION_FIELDS.map((field) => settings[field]));
  const known = connections.get(key);
  if (known) return known;
  const transport = new Transport(settings.url ?? [], settings, settings.timeout);
  const connection = { transport, login: loginWith(transport, settings) };
  connections.set(key, connection);
  return connection;
}

/** Runs one operation, within the settings' timeout. */
export function withApi<T>(
  settings: ConnectionSettings,
  { signal, report, limitMs = Infinity }: { signal?: AbortSignal; report: Report; limitMs?: number },
  work: (api: Api) => Promise<T>,
): Promise<T> {
  return withDeadline(Math.min(limitMs, settings.timeout), signal, (deadline) =>
    work(new Api(connectTo(settings), deadline, report)),
  );
}

/** Builds a path in which every value stays one segment. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** A connection within one operation: its requests end with the signal, and are repeated where that is safe. */
export class Api {
  constructor(
    readonly connection: Connection,
    readonly signal: AbortSignal,
    readonly report: Report,
    /** How often to repeat a request that got no answer; by default, enough to outlast a restart. */
    private readonly retries?: number,
  ) {}

  get identity(): string {
    return this.connection.login.identity;
  }

  until(signal: AbortSignal): Api {
    return new Api(this.connection, signal, this.report, this.retries);
  }

  /** For callers that have a better move than asking again. */
  impatient(): Api {
    return new Api(this.connection, this.signal, this.report, 0);
  }

  get<T>(path: string, parameters?: Parameters): Promise<T> {
    return this.#send({ method: 'GET', path, parameters, signal: this.signal }, [
      'unreachable',
      'reply-lost',
    ]);
  }

  /**
   * A lost reply is the caller's to look into. Once sent, a write is not abandoned when the signal aborts:
   * rollback must come after it, not beside it.
   */
  write<T>(request: Request): Promise<T> {
    return this.#send(request, ['unreachable']);
  }

  #send<T>(request: Request, briefly: Cause[]): Promise<T> {
    const { transport, login } = this.connection;
    // An address that has never answered is more likely wrong than restarting.
    const retries = this.retries ?? (transport.hasAnswered ? undefined : 2);
    return retry(this.signal, { patiently: ['busy'], briefly, retries }, async () => {
      const began = Date.now();
      try {
        const reply = login.send<T>(request);
        // It may be waiting for a login or for its turn, which others share and no signal can cancel.
        return await (request.signal ? abortable(reply, request.signal) : reply);
      } finally {
        this.report('debug', `${request.method} ${request.path} (${Date.now() - began} ms)`);
      }
    });
  }
}
