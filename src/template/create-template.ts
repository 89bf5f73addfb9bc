import { randomBytes } from 'node:crypto';
import { amendConfig, growDisk } from '../machine/create/configure.ts';
import { rollBack } from '../machine/create/rollback.ts';
import { VmidChooser } from '../machine/create/vmid.ts';
import { explain, maskedReport } from '../machine/failure.ts';
import type { Context } from '../machine/machine.ts';
import { creatingUntil, formatMarker } from '../machine/marker.ts';
import { operate } from '../machine/operate.ts';
import { findVm, requireVm, type OwnVm } from '../machine/ownership.ts';
import { bareRecord } from '../machine/record.ts';
import { removeSeeds } from '../machine/removal.ts';
import { secretsOf } from '../options/stored.ts';
import type { Settings } from '../options/table.ts';
import { withApi } from '../proxmox/api.ts';
import { listClusterVms } from '../proxmox/cluster.ts';
import { causedBy } from '../proxmox/errors.ts';
import { retry } from '../proxmox/retry.ts';
import { outwaitTasks } from '../proxmox/tasks.ts';
import { bootDiskOf } from '../proxmox/vm-config.ts';
import { convertToTemplate, createVm } from '../proxmox/vms.ts';
import { checkTemplateSite } from './checks.ts';
import { TEMPLATE_DEFAULTS } from './defaults.ts';
import type { Image } from './image.ts';
import type { Job } from './job.ts';
import { percentages } from './percentages.ts';
import { stopDownload, storeImage } from './store-image.ts';

interface MadeTemplate {
  name: string;
  vmid: number;
  node: string;
}

export function createTemplate(
  image: Image,
  name: string,
  settings: Settings,
  context: Context,
): Promise<MadeTemplate> {
  const secrets = secretsOf(settings);
  const wanted = { name, downloads: 'url' in image };
  const headline = `Could not create the template ${name}.`;
  return withApi(
    settings,
    { signal: context.signal, report: maskedReport(context.onProgress, secrets) },
    async (api) => {
      const site = await checkTemplateSite(api, settings, wanted).catch((error: unknown) => {
        throw explain(error, headline, secrets, ['Nothing was changed.']);
      });
      const record = { ...bareRecord(randomBytes(16).toString('hex'), name, [site.node]), pool: site.pool };
      const job: Job = { api, record, settings, site, image, mayHaveVm: false };
      try {
        const vm = await importImage(job, await storeImage(job));
        await removeSeeds(api, record);
        await finish(job, vm);
        return { name, vmid: vm.vmid, node: vm.node };
      } catch (error) {
        await stopDownload(job);
        throw explain(error, headline, secrets, (await rollBack(job)).lines);
      }
    },
  );
}

function importImage(job: Job, volume: string): Promise<OwnVm> {
  const { api, record, settings, site } = job;
  const vmids = new VmidChooser(api, { ...settings, ip: undefined });
  const until = creatingUntil(api.connection.transport.now(), settings.timeout);
  api.report('info', `Importing the image into ${site.diskStorage}`);
  // A request that got no reply may yet run, and repeating its VMID cannot make a second VM.
  let unanswered: number | undefined;
  return retry(api.signal, { patiently: ['vmid-taken', 'busy'], briefly: ['reply-lost'] }, async () => {
    const vmid =
      unanswered ?? (await vmids.choose(async () => (await listClusterVms(api)).map((vm) => vm.vmid), 1));
    job.mayHaveVm = true;
    const parameters = {
      vmid,
      name: record.name,
      description: formatMarker({ id: record.id, vmid, state: 'creating', until }),
      pool: site.pool,
      ostype: 'l26',
      cpu: settings.cpuType ?? TEMPLATE_DEFAULTS.cpuType,
      cores: settings.processorCores ?? TEMPLATE_DEFAULTS.cores,
      memory: settings.memory ?? TEMPLATE_DEFAULTS.memoryGiB * 1024,
      // Cloud kernels have a driver for this controller, but not for Proxmox's default one.
      scsihw: 'virtio-scsi-single',
      scsi0: `${site.diskStorage}:0,import-from=${volume},discard=on`,
      scsi1: 'none,media=cdrom',
      boot: 'order=scsi0',
      net0: site.nic,
      // Debian's image panics when it grows its disk without a serial console.
      serial0: 'socket',
      agent: true,
    };
    try {
      await createVm(api, site.node, parameters, percentages(api, 'Importing'));
    } catch (error) {
      const isLost = causedBy(error, 'reply-lost');
      if (!isLost && !(unanswered && causedBy(error, 'vmid-taken'))) throw error;
      unanswered = isLost ? vmid : undefined;
      await outwaitTasks(api, [site.node], ({ subject }) => subject === String(vmid));
      if (!(await findVm(api, record))) throw error;
    }
    return requireVm(api, record);
  });
}

async function finish(job: Job, vm: OwnVm): Promise<void> {
  const { api, record, settings, image } = job;
  const sizeMiB = settings.diskSize ?? TEMPLATE_DEFAULTS.diskGiB * 1024;
  if (sizeMiB > (bootDiskOf(vm.config)?.sizeMiB ?? 0)) await growDisk(job, vm, { slot: 'scsi0', sizeMiB });
  api.report('info', `Converting VM ${vm.vmid} to a template`);
  await operate(api, record, async (current) =>
    current.config.template ? undefined : convertToTemplate(api, current),
  );
  // On 9, a token with rights only on a pool cannot set tags until the VM is in it.
  await amendConfig(job, await requireVm(api, record), () => ({
    description: `Made by pve-provision from ${image.fileName} (${image.checksum.algorithm} ${image.checksum.digest}).`,
    tags: settings.tags?.join(';'),
  }));
}
