import { causedBy, ProxmoxError } from './errors.ts';
import type { Request, Transport } from './transport.ts';

export interface Credentials {
  tokenId?: string;
  tokenSecret?: string;
  username?: string;
  password?: string;
}

export interface Login {
  /** The user or token, as Proxmox names it in task IDs and access lists. */
  readonly identity: string;
  send<T>(request: Request): Promise<T>;
}

/** Tickets last two hours. */
const RENEW_TICKET_AFTER_MS = 3_600_000;

export function loginWith(transport: Transport, credentials: Credentials): Login {
  const { tokenId, tokenSecret, username = '', password = '' } = credentials;
  if (!tokenId || !tokenSecret) return passwordLogin(transport, username, password);
  const headers = { Authorization: `PVEAPIToken=${tokenId}=${tokenSecret}` };
  return {
    identity: tokenId,
    send: <T>(request: Request) =>
      transport
        .send<T>({ ...request, headers })
        .catch(
          explainRefusal(
            `the token ${tokenId}; check token-id and token-secret, and that it has not expired`,
          ),
        ),
  };
}

function passwordLogin(transport: Transport, username: string, password: string): Login {
  let session: { headers: Promise<Record<string, string>>; since: number } | undefined;

  const logIn = async (): Promise<Record<string, string>> => {
    try {
      const reply = await transport
        .send<{ ticket: string; CSRFPreventionToken: string; NeedTFA?: number }>({
          method: 'POST',
          path: '/access/ticket',
          parameters: { username, password },
        })
        .catch(explainRefusal(`the password of ${username}; check username and password`));
      if (reply.NeedTFA) {
        throw new ProxmoxError('unauthorized', `${username} needs a second factor; use an API token`);
      }
      return {
        Cookie: `PVEAuthCookie=${encodeURIComponent(reply.ticket)}`,
        CSRFPreventionToken: reply.CSRFPreventionToken,
      };
    } catch (error) {
      session = undefined;
      throw error;
    }
  };

  const send = async <T>(request: Request, { mayRenew }: { mayRenew: boolean }): Promise<T> => {
    if (!session || Date.now() - session.since > RENEW_TICKET_AFTER_MS) {
      session = { headers: logIn(), since: Date.now() };
    }
    const used = session;
    const headers = await used.headers;
    try {
      return await transport.send<T>({ ...request, headers });
    } catch (error) {
      if (!mayRenew || !causedBy(error, 'unauthorized')) throw error;
      if (session === used) session = undefined;
      return send(request, { mayRenew: false });
    }
  };

  return { identity: username, send: (request) => send(request, { mayRenew: true }) };
}

function explainRefusal(what: string): (error: unknown) => never {
  return (error) => {
    throw causedBy(error, 'unauthorized')
      ? new ProxmoxError('unauthorized', `Proxmox refused (401) ${what}`)
      : error;
  };
}
