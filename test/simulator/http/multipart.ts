import { ServerError } from '../errors.ts';

const FIELD_ORDER = ['content', 'checksum-algorithm', 'checksum'];

function refuse(reason: string): never {
  throw new ServerError(500, reason);
}

/**
 * Reads an upload as narrowly as Proxmox does: the boundary is taken as written, the fields come in a fixed
 * order, and everything from the file's start to the closing boundary is the file.
 */
export function parseUpload(contentType: string, body: Buffer) {
  const delimiter = `--${/boundary=([^;\s]+)/.exec(contentType)?.[1]}`;
  const params: Record<string, string> = {};
  let allowed = FIELD_ORDER;
  for (let start = body.indexOf(`${delimiter}\r\n`); start >= 0;) {
    const headersEnd = body.indexOf('\r\n\r\n', start);
    if (headersEnd < 0) break;
    const headers = body.toString('utf8', start + delimiter.length + 2, headersEnd);
    const [, name, filename] =
      /^Content-Disposition: form-data; name="(.*?)"(?:; filename="(.*?)")?/.exec(headers) ??
      refuse('upload failed');
    if (filename !== undefined) {
      if (name !== 'filename') refuse(`wrong field name '${name}' for file upload, expected 'filename'`);
      const end = body.lastIndexOf(`\r\n${delimiter}--`);
      if (end < 0) break;
      return { params: { ...params, filename }, upload: body.subarray(headersEnd + 4, end) };
    }
    if (!allowed.includes(name)) throw new ServerError(400, 'Bad Request', '');
    allowed = allowed.slice(allowed.indexOf(name) + 1);
    start = body.indexOf(`${delimiter}\r\n`, headersEnd);
    params[name] = body.toString('utf8', headersEnd + 4, start - 2);
  }
  return refuse('upload failed');
}
