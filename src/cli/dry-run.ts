import { planMachine } from '../machine/create/plan.ts';
import { userDataOf } from '../machine/create/seed.ts';
import { hasRecord } from '../machine/directory.ts';
import { HardwarePlan } from '../machine/hardware.ts';
import { maskKnown, maskLikelySecrets } from '../support/secrets.ts';
import type { Invocation } from './invocation.ts';
import { maskUserData } from './mask-user-data.ts';
import type { Order } from './orders.ts';
import { printJson, reportFailures } from './output.ts';
import { plainNarrator } from './progress.ts';
import { directoryOf, forEachMachine } from './store.ts';

interface ShownPlan {
  machines: string[];
  pool?: string;
  nodes: {
    node: string;
    template: number;
    clone: string;
    seedStorage: string;
    changes: Record<string, string>;
  }[];
  userData: { type: string; text: string; isYours: boolean }[];
}

/** Runs preflight once for each set of machines that share their options, and prints what it would do. */
export async function showPlans(orders: readonly Order[], invocation: Invocation): Promise<number> {
  const existing = orders.filter(({ name }) => hasRecord(directoryOf(name))).map(({ name }) => name);
  const missing = orders.filter(({ name }) => !existing.includes(name));
  const batches = new Map(
    [...new Set(missing.map(({ inputs }) => inputs))].map((shared) => {
      const batch = missing.filter(({ inputs }) => inputs === shared);
      return [String(batch[0]?.name), batch];
    }),
  );
  const { results: plans, failures } = await forEachMachine([...batches.keys()], (name) =>
    planFor(batches.get(name) as [Order], invocation),
  );
  if (invocation.json) printJson({ existing, plans });
  else {
    if (existing.length > 0) {
      console.log(`Already recorded, and created again only if gone: ${existing.join(', ')}\n`);
    }
    plans.forEach(printPlan);
  }
  return reportFailures(failures);
}

async function planFor(batch: [Order, ...Order[]], { signal, debug }: Invocation): Promise<ShownPlan> {
  const [{ name, inputs }] = batch;
  const plan = await planMachine(name, inputs, { signal, onProgress: plainNarrator(name, debug) });
  const mask = (text: string): string => maskKnown(maskLikelySecrets(text), plan.secrets);
  const nodes = plan.sites.map(({ node, template, isFullClone, seedStorage }) => {
    const { changes, growth, removals } = new HardwarePlan(plan, template.config);
    const shown = Object.entries(changes).map(([key, value]) => [
      key,
      mask(`${key}=${value}`).slice(key.length + 1),
    ]);
    const further = [
      ...removals.map((slot) => [slot, '(removed)']),
      ...(growth ? [[growth.slot, `(grown to ${growth.sizeMiB} MiB)`]] : []),
    ];
    return {
      node: node.node,
      template: template.vmid,
      clone: isFullClone ? 'full' : 'linked',
      seedStorage,
      changes: Object.fromEntries([...further, ...shown]),
    };
  });
  const userData = userDataOf(plan, []).map(({ type, text }, index) => ({
    type,
    isYours: index === 0 && plan.ownUserData !== undefined,
    text: maskKnown(maskUserData(text), plan.secrets),
  }));
  return { machines: batch.map((order) => order.name), pool: plan.pool, nodes, userData };
}

function printPlan({ machines, pool, nodes, userData }: ShownPlan): void {
  const inPool = pool ? ` in pool ${pool}` : '';
  const spread = nodes.length > 1 ? ', spread over these nodes' : '';
  console.log(`Would create ${machines.join(', ')}${inPool}${spread}:`);
  for (const { node, template, clone, seedStorage, changes } of nodes) {
    console.log(`  on ${node}: a ${clone} clone of template ${template}, with its seed on ${seedStorage}`);
    for (const [key, value] of Object.entries(changes)) console.log(`    ${key}: ${value}`);
  }
  for (const { text } of userData.filter(({ isYours }) => isYours)) {
    console.log(`\nYour user-data:\n${text.trimEnd()}`);
  }
  const ours = userData.filter(({ isYours }) => !isYours).map(({ text }) => abridged(text));
  console.log(`\nUser-data that the driver adds (--json shows it in full):\n${ours.join('\n')}\n`);
}

/** The driver's parts are indented JSON that holds whole scripts. */
function abridged(text: string): string {
  return text
    .trimEnd()
    .replace(/\n\s*(?=\S)/g, ' ')
    .replace(/^(.{300}).+/, '$1…');
}
