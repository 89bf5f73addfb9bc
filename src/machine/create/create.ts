import { join } from 'node:path';
import { waitUntilFinished } from '../../guest/hand-over.ts';
import type { SshSession } from '../../guest/ssh.ts';
import { withApi, type Api } from '../../proxmox/api.ts';
import { putUnderHa } from '../../proxmox/cluster.ts';
import { disksOf } from '../../proxmox/vm-config.ts';
import { hasCode } from '../../support/errors.ts';
import { writePrivateFile } from '../../support/files.ts';
import { describeMachine, explain, maskedReport } from '../failure.ts';
import { HardwarePlan } from '../hardware.ts';
import { Machine, type Context } from '../machine.ts';
import { creatingUntil } from '../marker.ts';
import { operate } from '../operate.ts';
import { requireVm, type OwnVm } from '../ownership.ts';
import { start } from '../power.ts';
import { KEY_FILE } from '../record.ts';
import { cloneTemplate } from './clone.ts';
import { configure, protect } from './configure.ts';
import type { Job } from './job.ts';
import type { Plan } from './plan.ts';
import { reachGuest } from './reach-guest.ts';
import { release } from './release.ts';
import { keepVm, rollBack } from './rollback.ts';
import { uploadSeed } from './seed.ts';
import { Steps } from './steps.ts';

async function runSteps(job: Job, steps: Steps): Promise<void> {
  const { api, record, settings } = job;
  const clone = await steps.run('cloning the template', () => cloneTemplate(job));
  const hardware = new HardwarePlan(job, clone.vm.config);
  const seed = await steps.run('uploading the seed', () => uploadSeed(job, clone, hardware.result));
  await steps.run('configuring the VM', () => configure(job, clone.vm, hardware, seed));
  const vm = await steps.run('starting the VM', () => startVm(job, clone.vm));

  const connect = (): Promise<SshSession> => reachGuest(job, vm);
  const session = await steps.run("finding the guest's address", connect);
  const guest = await steps.run('waiting for cloud-init', () => waitUntilFinished(session, connect, api));

  await steps.run('removing the seed', () => release(job, vm, 'ready'));
  // Not earlier, because HA cannot move a VM whose seed is on one node's storage.
  if (settings.ha) await steps.run('adding the VM to HA', () => addToHa(job));
  const protection = new Map(settings.vmConfig).get('protection');
  if (protection) await steps.run('protecting the VM', () => protect(job, protection));
  record.stage = 'ready';
  record.hasAgent = guest.hasAgent;
}

async function startVm({ api, record }: Job, clone: OwnVm): Promise<OwnVm> {
  await operate(api, record, (vm) => start(api, record, vm), { ...clone, status: { status: 'stopped' } });
  const vm = await requireVm(api, record);
  record.disks = disksOf(vm.config);
  return vm;
}

async function addToHa({ api, record }: Job): Promise<void> {
  await putUnderHa(api, await requireVm(api, record));
}

/** Makes the planned machine, with its SSH key in `directory`. On failure it rolls back, and says what is left. */
export function carryOut(
  plan: Plan,
  directory: string,
  context: Context & { onLeftovers?: () => void },
): Promise<Machine> {
  const { record, settings, secrets } = plan;
  const report = maskedReport(context.onProgress, secrets);
  const keyPath = join(directory, KEY_FILE);
  const steps = new Steps(report, 'saving the SSH key');

  return withApi(settings, { signal: context.signal, report }, async (api) => {
    const until = creatingUntil(api.connection.transport.now(), settings.timeout);
    const job: Job = { ...plan, api, until, mayHaveVm: false };
    // The saved record lists every place that the seed could go; from here on this one lists where it went.
    record.seeds = [];
    try {
      writePrivateFile(keyPath, plan.userKey.privateKey);
      writePrivateFile(`${keyPath}.pub`, `${plan.userKey.publicKey}\n`);
      await runSteps(job, steps);
      return new Machine(record, plan.options, context, Date.now());
    } catch (error) {
      const headline = `Could not create ${describeMachine(record)} while ${steps.current}.`;
      const keeps = settings.keepOnFailure && !hasCode(error, 'interrupted');
      const keep = (undoing: Api): Promise<string> => keepVm({ ...job, api: undoing }, keyPath);
      const { lines, leftSomething } = await rollBack(job, keeps ? keep : undefined);
      if (leftSomething) context.onLeftovers?.();
      throw explain(error, headline, secrets, lines);
    }
  });
}
