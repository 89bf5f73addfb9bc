import type { IncomingMessage } from 'node:http';
import { unescape } from 'node:querystring';
import { ServerError } from '../errors.ts';
import { parseUpload } from './multipart.ts';

const MAX_BODY = 512 * 1024;

/** The path as routes see it: decoded, and with no prefix or spare slashes. */
export function apiPath(url: string) {
  const path = unescape(url.split('?')[0]).replaceAll(/\/+/g, '/').replace(/\/$/, '');
  return { path: path.replace(/^\/api2\/json/, ''), isApi: path.startsWith('/api2/json') };
}

/** Perl joins a repeated parameter with NULs, which no format accepts but a list. */
function parseForm(text: string) {
  const form = new URLSearchParams(text);
  return Object.fromEntries([...form.keys()].map((name) => [name, form.getAll(name).join('\0')]));
}

function parseJson(text: string) {
  let parsed;
  try {
    parsed = JSON.parse(text);
  } catch {
    throw new ServerError(500, 'malformed JSON string');
  }
  const asText = (value: unknown) => (typeof value === 'boolean' ? String(Number(value)) : String(value));
  return Object.fromEntries(
    Object.entries(parsed ?? {}).map(([name, value]) => [name, value === null ? null : asText(value)]),
  );
}

function parseBody({ method, headers }: IncomingMessage, body: Buffer) {
  const type = headers['content-type'] ?? 'application/x-www-form-urlencoded';
  if (headers['transfer-encoding']) throw new ServerError(501, 'chunked transfer encoding not supported');
  if (method === 'GET' || method === 'DELETE') {
    if (body.length > 0) throw new ServerError(501, `Unexpected content for method '${method}'`);
    return {};
  }
  if (type.startsWith('multipart/form-data')) return parseUpload(type, body);
  if (body.length > MAX_BODY) throw new ServerError(501, 'for data too large');
  if (type.startsWith('application/json')) return { params: parseJson(body.toString()) };
  if (type.startsWith('application/x-www-form-urlencoded')) return { params: parseForm(body.toString()) };
  if (body.length === 0) return {};
  throw new ServerError(506, `upload 'Content-Type '${type}' not implemented`);
}

export function parseRequest(request: IncomingMessage, body: Buffer) {
  if (!['GET', 'POST', 'PUT', 'DELETE'].includes(request.method!)) {
    throw new ServerError(501, `method '${request.method}' not available`, '');
  }
  const { params, upload }: { params?: object; upload?: Buffer } = parseBody(request, body);
  const query = parseForm(/\?(.*)/.exec(request.url!)?.[1] ?? '');
  return { params: { ...query, ...params } as Record<string, string>, upload };
}
