import type { IncomingMessage } from 'node:http';
import { ApiError, ServerError } from '../errors.ts';
import { strikeWith } from '../faults.ts';
import type { Fault, LoggedRequest } from '../faults.ts';
import type { ApiRequest } from './dispatch.ts';
import { apiPath, parseRequest } from './request.ts';

export interface Reply {
  status: number;
  reason: string;
  /** An object is sent as JSON. */
  body: object | string;
  /** Whether the connection closes although all went well. */
  last?: boolean;
  proxied?: boolean;
}

interface Traffic {
  requests: LoggedRequest[];
  faults: Fault[];
}

function errorReply(error: unknown): Reply {
  // Anything else is a defect of the simulator or of a backend, and must not pass for Proxmox's behaviour.
  if (!(error instanceof ApiError)) console.error('simulator defect:', error);
  const { status = 500, message, errors } = error as ApiError;
  const json = { data: null, message: status === 501 ? message : `${message}\n`, ...(errors && { errors }) };
  return { status, reason: message.split('\n')[0], body: error instanceof ServerError ? error.body : json };
}

function injectedReply({ status, reason, body }: { status: number; reason: string; body?: string }) {
  const text = body ?? (status === 401 || status > 501 ? '' : undefined);
  return errorReply(
    text === undefined ? new ApiError(status, reason) : new ServerError(status, reason, text),
  );
}

/** Logs a request and answers it, with whatever fault is due. No reply means: drop the connection. */
export function createExchange(traffic: Traffic, dispatch: (request: ApiRequest) => Promise<object>) {
  async function answer(request: IncomingMessage, body: Buffer, logged: LoggedRequest, isApi: boolean) {
    if (!isApi) throw new ServerError(500, `no such file '${logged.path}'`);
    const { params, upload } = parseRequest(request, body);
    logged.params = { ...params, ...('password' in params && { password: '***' }) };
    const fault = strikeWith(traffic.faults, logged);
    const spec = fault?.spec ?? {};
    await spec.before?.(logged);
    if (spec.hang === 'before') await fault.stall();
    if (spec.reset) return undefined;
    if (spec.error) return injectedReply(spec.error);
    const reply = await dispatch({ logged, headers: request.headers, params, upload, fault }).then(
      (json): Reply => ({
        status: 200,
        reason: 'OK',
        body: json,
        last: upload !== undefined,
        proxied: logged.proxied,
      }),
      errorReply,
    );
    await spec.after?.(logged);
    if (spec.hang === 'after') await fault.stall();
    if (spec.loseReply) return spec.loseReply === true ? undefined : injectedReply(spec.loseReply);
    return reply;
  }

  return async (via: string, request: IncomingMessage, body: Buffer) => {
    const { path, isApi } = apiPath(request.url!);
    const method = request.method!;
    const logged: LoggedRequest = {
      line: `${method} ${path}`,
      method,
      path,
      params: {},
      via,
      clientPort: request.socket.remotePort,
      receivedAt: Date.now(),
    };
    traffic.requests.push(logged);
    const reply = await answer(request, body, logged, isApi).catch(errorReply);
    if (reply) Object.assign(logged, { status: reply.status, reason: reply.reason, answeredAt: Date.now() });
    return reply;
  };
}
