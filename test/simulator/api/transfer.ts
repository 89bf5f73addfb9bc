import { createHash } from 'node:crypto';
import type { Cluster } from '../cluster/cluster.ts';
import { holdsFiles, pathOf } from '../cluster/storage.ts';
import { badParameters, fail } from '../errors.ts';
import { flag, matching, oneOf, required, text, upTo } from '../schema/types.ts';
import type { Call, Route } from './route.ts';

const EXTENSIONS = {
  iso: { pattern: /.\.(iso|img)$/i, complaint: 'wrong file extension' },
  vztmpl: { pattern: /.\.tar\.(gz|xz|zst|bz2)$/i, complaint: 'wrong file extension' },
  import: { pattern: /.\.(ova|qcow2|raw|vmdk)$/, complaint: 'invalid filename or wrong extension' },
};

const fileParameters = {
  content: required(oneOf('iso vztmpl import')),
  filename: required(upTo(255)),
  checksum: { ...text, requires: 'checksum-algorithm' },
  'checksum-algorithm': { ...oneOf('md5 sha1 sha224 sha256 sha384 sha512'), requires: 'checksum' },
};

const addFiles = { path: '/storage/{storage}', all: ['Datastore.AllocateTemplate'] };

function destination({ cluster, params: { storage: id, content, filename } }: Call, node: string) {
  const storage = cluster.storages.usable(node, id);
  if (!holdsFiles(storage)) fail(`can't upload to storage type '${storage.type}'`);
  const name = filename.replace(/^.*[/\\]/, '').replaceAll(/[^\w.-]/g, '_');
  const { pattern, complaint } = EXTENSIONS[content as keyof typeof EXTENSIONS];
  if (!pattern.test(name)) badParameters({ filename: complaint });
  cluster.storages.usable(node, id, content);
  return { name, volid: `${id}:${content}/${name}` };
}

function checksumProblem({ params }: Call, bytes: Buffer) {
  if (!params.checksum) return undefined;
  const actual = createHash(params['checksum-algorithm']).update(bytes).digest('hex');
  return actual === params.checksum.toLowerCase()
    ? undefined
    : `checksum mismatch: got '${actual}' != expect '${params.checksum}'`;
}

/** The node that was called runs the task, and copies the file to the node in the path. */
function upload(call: Call) {
  const { cluster, params } = call;
  const target = params.node === 'localhost' ? call.node : params.node;
  const bytes = call.upload ?? fail('missing temporary file name');
  const { volid } = destination(call, target);
  if (!cluster.nodes.get(target)?.online)
    fail(`can't activate storage '${params.storage}' on node '${target}'`);
  return call.startTask('imgcopy', '', async (task) => {
    const problem = checksumProblem(call, bytes);
    if (problem) fail(problem);
    task.log.push(`target node: ${target}`, `target file: ${pathOf(volid)}`, `file size is: ${bytes.length}`);
    await task.work(cluster.durations.upload);
    cluster.storages.put(target, volid, { bytes });
    task.log.push('finished file import successfully');
  }).upid;
}

/** Fails with wget's exit codes. The simulated node has no route beyond loopback. */
async function fetchFile(cluster: Cluster, url: string, signal: AbortSignal) {
  const offered = cluster.downloads.get(url);
  if (offered) return offered;
  const onLoopback = /^https?:\/\/(127(\.\d+){3}|localhost|\[::1\])(:\d+)?\//.test(url);
  const response = onLoopback && (await fetch(url, { signal, redirect: 'manual' }).catch(() => undefined));
  if (!response) fail('download failed: exit code 4');
  const bytes = Buffer.from(await response.arrayBuffer());
  return response.ok ? bytes : fail('download failed: exit code 8');
}

function download(call: Call) {
  const { cluster, node, params } = call;
  const { name, volid } = destination(call, node);
  return call.startTask('download', name, async (task) => {
    task.log.push(`downloading ${params.url} to ${pathOf(volid)}`);
    const existing = cluster.storages.find(node, volid);
    if (existing) {
      if (params.checksum && existing.bytes && !checksumProblem(call, existing.bytes)) return;
      fail(`refusing to override existing file '${pathOf(volid)}'`);
    }
    await task.work(cluster.durations.upload);
    const bytes = await fetchFile(cluster, params.url, task.signal);
    const problem = checksumProblem(call, bytes);
    if (problem) fail(problem);
    cluster.storages.put(node, volid, { bytes });
    task.log.push(`download of '${params.url}' to '${pathOf(volid)}' finished`);
  }).upid;
}

export const transferRoutes: Route[] = [
  {
    endpoint: 'POST /nodes/{node}/storage/{storage}/upload',
    parameters: fileParameters,
    permission: addFiles,
    local: true,
    handle: upload,
  },
  {
    endpoint: 'POST /nodes/{node}/storage/{storage}/download-url',
    parameters: {
      ...fileParameters,
      url: required(matching(/^https?:\/\/.*$/)),
      'verify-certificates': flag,
    },
    permission: {
      and: [
        addFiles,
        {
          or: [
            { path: '/', all: ['Sys.Audit', 'Sys.Modify'] },
            { path: '/nodes/{node}', all: ['Sys.AccessNetwork'] },
          ],
        },
      ],
    },
    handle: download,
  },
];
