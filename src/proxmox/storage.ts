import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { path, type Api } from './api.ts';
import { converge, runTask, type Waiting } from './tasks.ts';

interface StorageRef {
  node: string;
  storage: string;
}

export interface Storage {
  storage: string;
  type: string;
  /** Comma-separated kinds, such as `iso,images`. */
  content: string;
  active?: number;
  shared?: number;
}

interface Volume {
  volid: string;
  /** Seconds since 1970. */
  ctime?: number;
}

export interface Checksum {
  algorithm: 'sha256' | 'sha512';
  digest: string;
}

interface Upload {
  content: 'iso' | 'import';
  filename: string;
  /** Small files whole; large ones as a stream that can be opened again. */
  data: Buffer | { size: number; open: () => AsyncIterable<Buffer> };
  checksum?: Checksum;
}

/** Only the storages on which the caller has Datastore.Audit or Datastore.AllocateSpace. */
export function listStorages(api: Api, node: string): Promise<Storage[]> {
  return api.get(path`/nodes/${node}/storage`);
}

export function holds(storage: Storage, content: string): boolean {
  return storage.content.split(',').includes(content);
}

export function listVolumes(api: Api, { node, storage }: StorageRef, content: string): Promise<Volume[]> {
  return api.get(path`/nodes/${node}/storage/${storage}/content`, { content });
}

/** Overwrites a file of the same name, which makes it safe to repeat. */
export function uploadFile(
  api: Api,
  { node, storage }: StorageRef,
  upload: Upload,
  waiting?: Waiting,
): Promise<void> {
  const { content, filename, data, checksum } = upload;
  // Proxmox's parser wants exactly this order, an unquoted boundary and a Content-Length.
  const boundary = randomBytes(16).toString('hex');
  const part = (name: string): string => `--${boundary}\r\nContent-Disposition: form-data; name="${name}"`;
  const fields = {
    content,
    ...(checksum && { 'checksum-algorithm': checksum.algorithm, checksum: checksum.digest }),
  };
  const head = Buffer.from(
    Object.entries(fields)
      .map(([name, value]) => `${part(name)}\r\n\r\n${value}\r\n`)
      .join('') +
      `${part('filename')}; filename="${filename}"\r\nContent-Type: application/octet-stream\r\n\r\n`,
  );
  const tail = Buffer.from(`\r\n--${boundary}--\r\n`);
  async function* framed(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    yield head;
    yield* chunks;
    yield tail;
  }
  const body = {
    type: `multipart/form-data; boundary=${boundary}`,
    length: head.length + (Buffer.isBuffer(data) ? data.length : data.size) + tail.length,
    open: () =>
      Buffer.isBuffer(data) ? Buffer.concat([head, data, tail]) : Readable.from(framed(data.open())),
  };
  return converge(api, { node }, () =>
    runTask(api, { method: 'POST', path: path`/nodes/${node}/storage/${storage}/upload`, body }, waiting),
  );
}

/** Has the node itself download a disk image. */
export function downloadImage(
  api: Api,
  { node, storage }: StorageRef,
  { url, filename, checksum }: { url: string; filename: string; checksum: Checksum },
  waiting: Waiting,
): Promise<void> {
  const parameters = {
    content: 'import',
    url,
    filename,
    checksum: checksum.digest,
    'checksum-algorithm': checksum.algorithm,
  };
  return runTask(
    api,
    { method: 'POST', path: path`/nodes/${node}/storage/${storage}/download-url`, parameters },
    waiting,
  );
}

/** Succeeds when the file is already gone. */
export function deleteVolume(api: Api, node: string, volume: string): Promise<void> {
  const [storage = ''] = volume.split(':');
  return converge(api, { node }, () =>
    runTask(api, { method: 'DELETE', path: path`/nodes/${node}/storage/${storage}/content/${volume}` }),
  );
}
