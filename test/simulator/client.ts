import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import type { Token } from './controls.ts';
import type { Simulator } from './simulator.ts';

export interface RawRequest {
  method: string;
  /** After `/api2/json`. */
  path: string;
  headers?: Record<string, string | number>;
  body?: string | Buffer;
}

interface RawReply {
  status: number;
  reason: string;
  headers: IncomingHttpHeaders;
  /** Parsed if it is JSON. */
  body: any;
  data: any;
}

/** A bare client, independent of the driver's, for tests that act as another user of the API. */
export function apiClient(
  simulator: Simulator,
  token: Token | null = simulator.tokens.driver,
  url = simulator.url,
) {
  async function raw({ method, path, headers, body }: RawRequest): Promise<RawReply> {
    const options = {
      method,
      path: `/api2/json${path}`,
      ca: simulator.caCert,
      headers: {
        ...(token && { Authorization: `PVEAPIToken=${token.id}=${token.secret}` }),
        ...(body !== undefined &&
          !headers?.['Transfer-Encoding'] && { 'Content-Length': Buffer.byteLength(body) }),
        ...headers,
      },
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, options, resolve).on('error', reject).end(body);
    });
    const answer = await text(response);
    const parsed = response.headers['content-type']?.includes('json') ? JSON.parse(answer) : answer;
    return {
      status: response.statusCode!,
      reason: response.statusMessage!,
      headers: response.headers,
      body: parsed,
      data: parsed.data,
    };
  }

  function send(
    method: string,
    path: string,
    params: Record<string, string | number> = {},
    headers?: RawRequest['headers'],
  ) {
    const form = new URLSearchParams(params as Record<string, string>).toString();
    const inQuery = method === 'GET' || method === 'DELETE';
    return raw(
      inQuery
        ? { method, path: form ? `${path}?${form}` : path, headers }
        : { method, path, headers, body: form },
    );
  }

  /** Sends a request that starts a task, and resolves to the task's exit status. */
  async function run(...args: Parameters<typeof send>) {
    const { status, reason, data } = await send(...args);
    const task = simulator.cluster.tasks.get(data);
    if (!task) throw new Error(`No task was started: ${status} ${reason}`);
    await task.done;
    return task.exitstatus;
  }

  return { raw, send, run };
}
