// Every fault at every request of create and of remove, through the built plugin.
import { afterAll, expect, test } from 'vitest';
import type { Simulator } from '../simulator/index.ts';
import {
  callPlugin,
  createInPlugin,
  openPlugin,
  planInPlugin,
  prepareInPlugin,
} from '../support/harness-plugin.ts';
import { concurrently, withCleanUp, writesTo } from '../support/harness.ts';
import { casesFor } from './cases.ts';
import { FLAGS, VMID, worldWithDecoys } from './world.ts';

const errorOf = (call: Promise<unknown>) =>
  call.then(
    () => undefined,
    (error: Error) => error.message,
  );

/** The records that Remove may have to work from. Under HA, the number of its requests would depend on timing. */
const RECORDS = {
  'a finished machine': async (pve: Simulator) =>
    (await createInPlugin(pve.env, { ...FLAGS, 'pve-ha': false })).saved,
  'a killed create': async (pve: Simulator) => {
    const { plugin, planned } = await planInPlugin(pve.env, FLAGS);
    pve.inject({ match: '/agent/', before: () => plugin.kill() });
    await errorOf(plugin.call('Create'));
    return planned;
  },
};

/** The cases for whatever `work` sends after it has emptied the request log. */
function casesOf(version: 8 | 9, work: (pve: Simulator) => Promise<unknown>) {
  return withCleanUp(async () => {
    const { pve } = await worldWithDecoys(version);
    await work(pve);
    return casesFor(pve.requests);
  });
}

/** The driver takes this for an overloaded node and stays away for half a minute, so it needs a longer timeout. */
const AGENT_HANGS = /^hang at .*\/agent\//;

function sweepCreate(version: 8 | 9, cases: ReturnType<typeof casesFor>) {
  // The slowest goes first, so that the others overlap it.
  const ordered = cases.toSorted(
    (a, b) => Number(AGENT_HANGS.test(b.title)) - Number(AGENT_HANGS.test(a.title)),
  );
  for (const { title, inject, isSurvivable, isFatal } of ordered) {
    test(title, async () => {
      const { pve, noLitter } = await worldWithDecoys(version);
      const { plugin } = await prepareInPlugin(
        pve.env,
        AGENT_HANGS.test(title) ? { ...FLAGS, 'pve-timeout': '90s' } : FLAGS,
      );
      const fault = inject(pve, plugin);
      const refusal = await errorOf(plugin.call('PreCreateCheck'));
      const planned = refusal ? undefined : await plugin.save();
      const error = refusal ?? (await errorOf(plugin.call('Create')));

      expect(fault.hits).toHaveLength(1);
      if (isSurvivable) expect(error).toBeUndefined();
      if (refusal) return expect(writesTo(pve)).toEqual([]);
      if (!error) expect(pve.vms().map(({ vmid }) => vmid)).toEqual([9000, 100, 101, VMID]);
      else if (!isFatal) await noLitter();
      await callPlugin(planned, 'Remove');
      await noLitter();
    });
  }
}

function sweepRemove(version: 8 | 9, cases: ReturnType<typeof casesFor>, recordOf) {
  for (const { title, inject, isSurvivable } of cases) {
    test(title, async () => {
      const { pve, noLitter } = await worldWithDecoys(version);
      const record = await recordOf(pve);
      const plugin = await openPlugin(record);
      const fault = inject(pve, plugin);
      const error = await errorOf(plugin.call('Remove'));

      expect(fault.hits).toHaveLength(1);
      if (isSurvivable) expect(error).toBeUndefined();
      if (error) expect(error).not.toMatch(/not found/i);
      else await noLitter();
      await callPlugin(record, 'Remove');
      await noLitter();
    });
  }
}

const counts: Record<string, number> = {};

for (const version of [8, 9] as const) {
  const suite = (what: string, cases: ReturnType<typeof casesFor>, declare: () => void) => {
    counts[`${what} on ${version}`] = cases.length;
    concurrently(`${what} on ${version}`, declare);
  };
  const ofCreate = await casesOf(version, (pve) => createInPlugin(pve.env, FLAGS));
  suite('create', ofCreate, () => sweepCreate(version, ofCreate));

  for (const [name, recordOf] of Object.entries(RECORDS)) {
    const ofRemove = await casesOf(version, async (pve) => {
      const record = await recordOf(pve);
      pve.requests.length = 0;
      await callPlugin(record, 'Remove');
    });
    suite(`removing ${name}`, ofRemove, () => sweepRemove(version, ofRemove, recordOf));
  }
}

afterAll(() => console.table({ ...counts, 'all cases': Object.values(counts).reduce((a, b) => a + b) }));
