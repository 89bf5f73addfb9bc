import { join } from 'node:path';
import { waitUntilFinished } from '../../guest/hand-over.ts';
import { withApi } from '../../proxmox/api.ts';
import { putUnderHa } from '../../proxmox/cluster.ts';
import { disksOf } from '../../proxmox/vm-config.ts';
import { hasCode } from '../../support/errors.ts';
import { writePrivateFile } from '../../support/files.ts';
import { formatDuration } from '../../support/waiting.ts';
import { describeMachine, explain, maskedReport } from '../failure.ts';
import { HardwarePlan } from '../hardware.ts';
import { Machine, type Context } from '../machine.ts';
import { creatingUntil } from '../marker.ts';
import { operate } from '../operate.ts';
import { requireVm, type OwnVm } from '../ownership.ts';
import { start } from '../power.ts';
import { KEY_FILE } from '../record.ts';
import { cloneTemplate } from './clone.ts';
import { amendConfig, configure, dropInheritedProtection } from './configure.ts';
import type { Job } from './job.ts';
import type { Plan } from './plan.ts';
import { reachGuest } from './reach-guest.ts';
import { release } from './release.ts';
import { keepVm, rollBack } from './rollback.ts';
import { uploadSeed } from './seed.ts';

type Step = <T>(doing: string, work: () => Promise<T>) => Promise<T>;

const STILL_WORKING_MS = 30_000;

async function createSteps(job: Job, step: Step): Promise<void> {
  const { api, record, settings } = job;
  const clone = await step('cloning the template', () => cloneTemplate(job));
  const hardware = new HardwarePlan(settings, clone.vm.config, job.usesAgent);
  const seed = await step('uploading the seed', () => uploadSeed(job, clone, hardware.result));
  await step('configuring the VM', async () =>
    configure(job, await dropInheritedProtection(job, clone.vm), hardware, seed),
  );
  const vm = await step('starting the VM', () => startVm(job, clone.vm));
  const session = await step("finding the guest's address", () => reachGuest(job, vm));
  const guest = await step('waiting for cloud-init', () =>
    waitUntilFinished(session, () => reachGuest(job, vm), api),
  );
  await step('removing the seed', () => release(job, vm, 'ready'));
  // Not earlier, because HA cannot move a VM whose seed is on one node's storage.
  if (settings.ha)
    await step('adding the VM to HA', async () => putUnderHa(api, await requireVm(api, record)));
  const protection = new Map(settings.vmConfig).get('protection');
  if (protection)
    await step('protecting the VM', async () =>
      amendConfig(job, await requireVm(api, record), () => ({ protection })),
    );
  Object.assign(record, { stage: 'ready', hasAgent: guest.hasAgent });
}

async function startVm({ api, record }: Job, clone: OwnVm): Promise<OwnVm> {
  await operate(api, record, (vm) => start(api, record, vm), { ...clone, status: { status: 'stopped' } });
  const vm = await requireVm(api, record);
  record.disks = disksOf(vm.config);
  return vm;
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
  let doing = 'saving the SSH key';
  const step: Step = (name, work) => {
    const began = Date.now();
    doing = name;
    report(
      'info',
      name.replace(/^./, (letter) => letter.toUpperCase()),
    );
    const ticker = setInterval(
      () => report('info', `Still ${name} (${formatDuration(Date.now() - began)})`),
      STILL_WORKING_MS,
    );
    return work().finally(() => clearInterval(ticker));
  };

  return withApi(settings, { signal: context.signal, report }, async (api) => {
    const until = creatingUntil(api.connection.transport.now(), settings.timeout);
    const job: Job = { ...plan, api, until, mayHaveVm: false };
    // The saved record lists every place that the seed could go; from here on this one lists where it went.
    record.seeds = [];
    try {
      writePrivateFile(keyPath, plan.userKey.privateKey);
      writePrivateFile(`${keyPath}.pub`, `${plan.userKey.publicKey}\n`);
      await createSteps(job, step);
      return new Machine(record, plan.options, context, true);
    } catch (error) {
      const headline = `Could not create ${describeMachine(record)} while ${doing}.`;
      const keeps = settings.keepOnFailure && !hasCode(error, 'interrupted');
      const { lines, leftSomething } = await rollBack(
        job,
        keeps ? (api) => keepVm({ ...job, api }, keyPath) : undefined,
      );
      if (leftSomething) context.onLeftovers?.();
      throw explain(error, headline, secrets, lines);
    }
  });
}
