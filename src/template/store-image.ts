// Getting the image onto a storage of the node, from where it can be imported.
import { createReadStream } from 'node:fs';
import { uploadName } from '../machine/marker.ts';
import type { MachineRecord } from '../machine/record.ts';
import { causedBy } from '../proxmox/errors.ts';
import { retry } from '../proxmox/retry.ts';
import { downloadImage, uploadFile } from '../proxmox/storage.ts';
import { outwaitTasks, runningTasks, stopTask, type Task } from '../proxmox/tasks.ts';
import { withDeadline } from '../support/waiting.ts';
import type { Job } from './job.ts';
import { percentages } from './percentages.ts';

const STOP_DOWNLOAD_MS = 30_000;

export async function storeImage({ api, record, settings, site, image }: Job): Promise<string> {
  const filename = uploadName('image', record.id, settings.timeout, image.format);
  const place = { node: site.node, storage: site.importStorage };
  const volume = `${site.importStorage}:import/${filename}`;
  record.seeds = [{ node: site.node, volume }];
  if ('url' in image) {
    api.report('info', `Downloading ${image.fileName} on ${site.node}`);
    // Asked again for a file that it has with the right sum, Proxmox downloads nothing.
    await retry(api.signal, { briefly: ['reply-lost'] }, () =>
      downloadImage(api, place, { ...image, filename }, percentages(api, 'Downloading')).catch(
        async (error: unknown) => {
          if (causedBy(error, 'reply-lost')) await outwaitTasks(api, [site.node], isDownloadFor(record));
          throw error;
        },
      ),
    );
  } else {
    const open = async function* (): AsyncIterable<Buffer> {
      const { onLogLine } = percentages(api, 'Uploading');
      const stream = createReadStream(image.path, { signal: api.signal, highWaterMark: 2 ** 20 });
      for await (const chunk of stream) {
        onLogLine(`${(100 * stream.bytesRead) / image.size}%`);
        yield chunk;
      }
    };
    await uploadFile(api, place, {
      content: 'import',
      filename,
      checksum: image.checksum,
      data: { size: image.size, open },
    });
  }
  return volume;
}

function isDownloadFor({ id }: MachineRecord): (task: Task) => boolean {
  return ({ type, subject }) => type === 'download' && subject.includes(id);
}

/** A download that went on would bring the file back after rollback had deleted it. */
export function stopDownload({ api: expired, record, site }: Job): Promise<unknown> {
  const isOurs = isDownloadFor(record);
  return withDeadline(STOP_DOWNLOAD_MS, undefined, async (signal) => {
    const api = expired.until(signal);
    for (const task of (await runningTasks(api, site.node)).filter(isOurs)) await stopTask(api, task);
    await outwaitTasks(api, [site.node], isOurs);
  }).catch(() => undefined);
}
