import { createHash } from 'node:crypto';
import type { RawRequest } from '../../simulator/client.ts';
import type { Recording } from './recordings.ts';

const BOUNDARY = 'recorded-boundary';
const RECORDED_ISO_SHA256 = '83995d75a47a974848b9849e7b1808a1a8aa3396d6edea70e73c0037603bbb6a';

/** The recordings keep only a file's size, so zeros stand in for it, and their checksum for its checksum. */
export const ISO = Buffer.alloc(374_784);
const ISO_SHA256 = createHash('sha256').update(ISO).digest('hex');

/** Bodies that the recordings describe but do not hold. */
const RAW_BODIES: Record<string, string> = {
  'config-bad-json': '{bad',
  'delete-with-empty-json-body': '{}',
  'post-json-type-empty-body': '',
  'post-chunked-form': 'cores=1',
  'post-text-plain': 'cores=1',
  'post-json-charset': '{"cores":1}',
  'post-too-large': `description=${'x'.repeat(600_000)}`,
};

function multipart({ case: name, params }: Recording) {
  const parts = params.multipart.flatMap((part: Record<string, any>) => {
    const file = part.filename === undefined ? '' : `; filename="${part.filename}"`;
    const type = part.contentType ? `Content-Type: ${part.contentType}\r\n` : '';
    const head = `--${BOUNDARY}\r\nContent-Disposition: form-data; name="${part.name}"${file}\r\n${type}\r\n`;
    return [head, file ? Buffer.alloc(part.bytes) : part.value, '\r\n'];
  });
  const end = `--${BOUNDARY}--${name === 'upload-no-final-crlf' ? '' : '\r\n'}`;
  const boundary = name === 'upload-quoted-boundary' ? `"${BOUNDARY}"` : BOUNDARY;
  return {
    headers: { 'Content-Type': `multipart/form-data; boundary=${boundary}` },
    body: Buffer.concat([...parts, end].map((piece) => Buffer.from(piece))),
  };
}

function content(recording: Recording): Pick<RawRequest, 'headers' | 'body'> {
  const { params, encoding, requestHeaders: headers } = recording;
  if (params?.multipart) return multipart(recording);
  if (encoding === 'json')
    return { headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(params) };
  if (encoding === 'form') return { body: String(new URLSearchParams(params ?? {})) };
  return { headers, body: RAW_BODIES[recording.case] ?? (recording.method === 'POST' ? '' : undefined) };
}

/** Rebuilds the request of a recording, with this run's values in place of that run's. */
export function requestOf(original: Recording, replacements: Map<string, string>): RawRequest {
  let text = JSON.stringify(original).replaceAll(RECORDED_ISO_SHA256, ISO_SHA256);
  const escape = (value: string) => encodeURIComponent(value).replaceAll('!', '%21');
  for (const [then, now] of replacements)
    text = text.replaceAll(then, now).replaceAll(escape(then), escape(now));
  const recording: Recording = JSON.parse(text);
  const query = recording.encoding === 'query' ? `?${new URLSearchParams(recording.params)}` : '';
  const { headers, body } = content(recording);
  return {
    method: recording.method!,
    path: recording.path.replace('/api2/json', '') + query,
    headers: { ...headers, ...(recording.case.includes('chunked') && { 'Transfer-Encoding': 'chunked' }) },
    body,
  };
}
