import { createHmac, randomBytes } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { unescape } from 'node:querystring';
import type { Cluster } from '../cluster/cluster.ts';
import { ServerError } from '../errors.ts';

function refuse(reason: string): never {
  throw new ServerError(401, reason, '');
}

const stampOf = (ms: number) =>
  Math.floor(ms / 1000)
    .toString(16)
    .toUpperCase();

/** API tokens, and the tickets of password logins. */
export class Authentication {
  #cluster: Cluster;
  #tickets = new Map<string, { user: string; issuedAt: number }>();
  #csrfKey = randomBytes(16);

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  #csrfToken(user: string, stamp: string) {
    return `${stamp}:${createHmac('sha256', this.#csrfKey).update(`${stamp}:${user}`).digest('base64')}`;
  }

  #holderOf(ticket: string) {
    const issued = this.#tickets.get(ticket);
    return issued && Date.now() - issued.issuedAt < this.#cluster.durations.ticketLifetime
      ? issued.user
      : undefined;
  }

  /** A valid ticket serves as the password, which is how it is renewed. */
  login(username: string, password: string) {
    const known =
      this.#cluster.access.passwords.get(username) === password || this.#holderOf(password) === username;
    if (!known) return undefined;
    const issuedAt = Date.now();
    const ticket = `PVE:${username}:${stampOf(issuedAt)}::${randomBytes(64).toString('base64')}`;
    this.#tickets.set(ticket, { user: username, issuedAt });
    return { username, ticket, CSRFPreventionToken: this.#csrfToken(username, stampOf(issuedAt)) };
  }

  expireTickets() {
    this.#tickets.clear();
  }

  /** Returns the token ID or user behind a request. */
  identify(method: string, headers: IncomingHttpHeaders) {
    const token = /^PVEAPIToken[= ](.+)$/.exec(headers.authorization ?? '')?.[1];
    if (token) {
      const [, id, secret] = /^(.*)=(.*)$/.exec(unescape(token)) ?? refuse('Authentication failed!');
      return this.#cluster.access.secretOf(id) === secret ? id : refuse('Authentication failed!');
    }
    const ticket = /(?:^|\s)PVEAuthCookie=([^;]+)/.exec(headers.cookie ?? '')?.[1] ?? refuse('No ticket');
    const user = this.#holderOf(unescape(ticket)) ?? refuse('Authentication failed!');
    const csrf = String(headers.csrfpreventiontoken);
    if (method !== 'GET' && csrf !== this.#csrfToken(user, csrf.split(':')[0])) {
      refuse('Permission denied - invalid csrf token');
    }
    return user;
  }
}
