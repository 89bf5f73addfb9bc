import type { Agent } from 'node:http';
import type { Readable } from 'node:stream';
import axios, { type AxiosResponse } from 'axios';
import pLimit from 'p-limit';
import { messageOf } from '../support/errors.ts';
import { formatDuration } from '../support/waiting.ts';
import { causedBy, classify, lacksQuorum, ProxmoxError } from './errors.ts';
import { asTexts, type Properties } from './property-string.ts';
import { requestKeepingConnection, verifyingAgent } from './sockets.ts';
import type { Trust } from './trust.ts';

export type Parameters = Properties;

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  parameters?: Parameters;
  /** Sent instead of the parameters; made afresh for each attempt. */
  body?: { type: string; length: number; open: () => Buffer | Readable };
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Longer than Proxmox's own 30 s, so that its explanation arrives first. */
const LONGEST_REPLY_MS = 35_000;
const LONGEST_CONNECT_MS = 10_000;
/** With another address to try, waiting long for this one gains nothing. */
const FAILOVER_CONNECT_MS = 3000;
const LARGEST_REPLY_BYTES = 64 * 2 ** 20;
/** Proxmox has three workers, and each further connection only costs it a TLS handshake. */
const MOST_AT_ONCE = 3;

/** Sends one request to the first API address that takes it, and turns every failure into a ProxmoxError. */
export class Transport {
  readonly #endpoints: { url: string; agent: Agent }[];
  readonly #replyTimeoutMs: number;
  readonly #limit = pLimit(MOST_AT_ONCE);
  #current = 0;
  #clockOffsetMs = 0;
  hasAnswered = false;

  constructor(urls: readonly string[], trust: Trust, operationTimeoutMs: number) {
    // One silent request must leave the operation time to try again.
    this.#replyTimeoutMs = Math.min(LONGEST_REPLY_MS, Math.ceil(operationTimeoutMs / 3));
    const connectMs = Math.min(
      urls.length > 1 ? FAILOVER_CONNECT_MS : LONGEST_CONNECT_MS,
      this.#replyTimeoutMs * 0.8,
    );
    this.#endpoints = urls.map((url) => ({
      url,
      agent: verifyingAgent(new URL(url), trust, Math.ceil(connectMs)),
    }));
  }

  /** The address in use. */
  get url(): string {
    return this.#endpoints[this.#current]?.url ?? '';
  }

  /** Proxmox's clock, to the second: the one clock that all its clients share. */
  now(): number {
    return Date.now() + this.#clockOffsetMs;
  }

  send<T>(request: Request): Promise<T> {
    return this.#limit(async () => {
      const failures: ProxmoxError[] = [];
      const all = [...this.#endpoints.entries()];
      for (const [index, { url, agent }] of [...all.slice(this.#current), ...all.slice(0, this.#current)]) {
        try {
          const response = await this.#exchange(url, agent, request);
          this.#current = index;
          return this.#unwrap<T>(url, request, response);
        } catch (error) {
          const isCutOff = causedBy(error, 'unreachable', 'untrusted', 'reply-lost');
          if (isCutOff || lacksQuorum(error)) this.#current = (index + 1) % all.length;
          if (!isCutOff) throw error;
          if (error.kind === 'reply-lost' && request.method !== 'GET') throw error;
          failures.push(error);
        }
      }
      const kind = failures.find((failure) => failure.kind !== 'unreachable')?.kind ?? 'unreachable';
      throw new ProxmoxError(kind, [...new Set(failures.map(messageOf))].join('\n'));
    });
  }

  async #exchange(url: string, agent: Agent, request: Request): Promise<AxiosResponse<string>> {
    const { method, path, body, signal } = request;
    const form = new URLSearchParams(asTexts(request.parameters ?? {})).toString();
    const inQuery = method === 'GET' || method === 'DELETE';
    const content = body?.open() ?? (inQuery ? undefined : form);
    try {
      return await axios.request<string>({
        adapter: 'http',
        method,
        url: `${url}/api2/json${path}${inQuery && form ? `?${form}` : ''}`,
        data: content,
        headers: {
          ...request.headers,
          ...(body && { 'Content-Type': body.type, 'Content-Length': body.length }),
        },
        httpAgent: agent,
        httpsAgent: agent,
        // With a transport of ours, axios's timeout counts only silence, so a long upload goes through.
        transport: { request: requestKeepingConnection },
        // axios's own proxy support would bypass the agent, and with it the certificate checks.
        proxy: false,
        maxRedirects: 0,
        maxContentLength: LARGEST_REPLY_BYTES,
        responseType: 'text',
        validateStatus: null,
        timeout: this.#replyTimeoutMs,
        signal,
      });
    } catch (error) {
      signal?.throwIfAborted();
      // axios's error holds the request's headers, so only its message may travel on.
      const { cause, code } = error as NodeJS.ErrnoException;
      if (cause instanceof ProxmoxError) throw cause;
      const reason =
        code === 'ECONNABORTED' ? `none within ${formatDuration(this.#replyTimeoutMs)}` : messageOf(error);
      throw new ProxmoxError('reply-lost', `no reply from ${url} to ${method} ${path}: ${reason}`);
    }
  }

  #unwrap<T>(url: string, { method, path }: Request, response: AxiosResponse<string>): T {
    const { status, statusText, headers, data } = response;
    const reply = parseReply(data);
    const serverTime = Date.parse(String(headers.date));
    if (serverTime) this.#clockOffsetMs = serverTime - Date.now();
    if (status === 200 && reply && 'data' in reply) {
      this.hasAnswered = true;
      return reply.data as T;
    }
    if (status < 400) {
      const what = describeStrayReply(response);
      throw new ProxmoxError(
        'rejected',
        `${url} answered ${method} ${path} with ${what}; check that url is Proxmox VE's API`,
      );
    }
    const details = Object.entries(reply?.errors ?? {}).map(
      ([name, problem]) => ` ${name}: ${String(problem).trim()}`,
    );
    const reason = String(reply?.message ?? '').trim() || statusText;
    const wording = `${reason}${details.join(';')}`.replace(/\s*\n/g, ' ');
    throw new ProxmoxError(
      classify(wording, status),
      `Proxmox answered ${method} ${path} with ${status} ${wording}`,
    );
  }
}

function parseReply(text: string): { data?: unknown; message?: unknown; errors?: object } | undefined {
  try {
    return Object(JSON.parse(text));
  } catch {
    return undefined;
  }
}

function describeStrayReply({ status, headers, data }: AxiosResponse<string>): string {
  if (status >= 300) return `a redirect to ${String(headers.location)}, which is never followed`;
  return data ? 'something other than JSON' : 'an empty reply';
}
