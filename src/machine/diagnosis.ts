// Preflight, told as a list of checks.
import { sourcesFor } from '../address/sources.ts';
import { parseEach } from '../options/parse.ts';
import type { Options, Settings } from '../options/table.ts';
import { withApi, type Api } from '../proxmox/api.ts';
import { ignoring, ProxmoxError, type Cause } from '../proxmox/errors.ts';
import { messageOf } from '../support/errors.ts';
import { maskKnown } from '../support/secrets.ts';
import { readInputs, takenAddresses, type Inputs } from './create/inputs.ts';
import { maskedReport } from './failure.ts';
import type { Context } from './machine.ts';
import { preflight, type Preflight } from './preflight/preflight.ts';
import { visibleTemplates } from './preflight/templates.ts';

export interface Check {
  topic: string;
  outcome: 'ok' | 'note' | 'problem';
  detail: string;
}

export interface Diagnosis {
  checks: Check[];
  failure?: unknown;
}

/** Sources answer for a MAC, and no machine has this one. */
const NOBODYS_MAC = '02:00:00:00:00:00';

const TOPIC_BY_CAUSE: Partial<Record<Cause, string>> = {
  untrusted: 'Certificate',
  unauthorized: 'Login',
  unreachable: 'Connection',
};

export async function diagnose(options: Options, { signal, onProgress }: Context): Promise<Diagnosis> {
  const checks: Check[] = [];
  let inputs: Inputs | undefined;
  try {
    const given = (inputs = await readInputs(options, 'diagnose'));
    return await withApi(
      given.settings,
      { signal, report: maskedReport(onProgress, given.secrets) },
      async (api) => {
        const found = await preflight(api, given.settings, given.usesAgent);
        found.findings.add(...(await takenAddresses(given, api.signal)));
        checks.push(
          ok(
            'Connection',
            `Proxmox VE ${found.version.toFixed(1)} at ${api.connection.transport.url}, as ${api.identity}`,
          ),
          certificateCheck(given.settings),
          ...setUpChecks(found, given.settings, api.identity),
          ...(await sourceChecks(api, given, found)),
          ...found.findings.list.map((detail): Check => ({ topic: 'Problem', outcome: 'problem', detail })),
        );
        return { checks, failure: found.findings.asError() };
      },
    );
  } catch (failure) {
    return { checks: [...checks, failedCheck(failure, inputs)], failure };
  }
}

/** With no token yet, the address and the certificate can still be checked. */
export async function diagnoseWithoutLogin(
  options: Options,
  { signal, onProgress }: Context,
): Promise<Diagnosis> {
  const { settings, problems } = parseEach(options);
  const checks = problems.map(({ option, message }): Check => ({
    topic: option,
    outcome: 'problem',
    detail: message,
  }));
  if (!settings.url) return { checks };
  try {
    await withApi(
      settings,
      { signal, report: maskedReport(onProgress, []) },
      ({ connection, signal: deadline }) =>
        connection.transport
          .send({ method: 'GET', path: '/access/domains', signal: deadline })
          .catch(ignoring('unauthorized')),
    );
    return {
      checks: [...checks, ok('Connection', `${settings.url.join(', ')} answers`), certificateCheck(settings)],
    };
  } catch (failure) {
    return { checks: [...checks, failedCheck(failure)], failure };
  }
}

function ok(topic: string, detail: string): Check {
  return { topic, outcome: 'ok', detail };
}

function note(topic: string, detail: string): Check {
  return { topic, outcome: 'note', detail };
}

function failedCheck(error: unknown, inputs?: Inputs): Check {
  const topic = (error instanceof ProxmoxError && TOPIC_BY_CAUSE[error.kind]) || 'Problem';
  return { topic, outcome: 'problem', detail: maskKnown(messageOf(error), inputs?.secrets ?? []) };
}

function certificateCheck({ tlsFingerprint, insecureTls, caCert }: Settings): Check {
  if (tlsFingerprint) return ok('Certificate', 'matches tls-fingerprint');
  if (insecureTls) {
    return note(
      'Certificate',
      'not verified; drop insecure-tls, and doctor will show the fingerprint to pin',
    );
  }
  return ok('Certificate', `signed by ${caCert ? 'ca-cert' : 'a CA of this system'}`);
}

function setUpChecks(
  { sites, pool, findings, visibleVms }: Preflight,
  settings: Settings,
  identity: string,
): Check[] {
  const checks: Check[] = [];
  if (findings.list.length === 0) {
    checks.push(ok('Privileges', `enough for these options${pool ? `, in pool ${pool}` : ''}`));
    if (sites.length === 0) checks.push(ok('Storage', 'there is a place for seeds'));
  }
  if (!settings.template) {
    checks.push(note('Template', `none is set; ${visibleTemplates(visibleVms, identity)}`));
  }
  for (const { node, template, isFullClone, seedStorage } of sites) {
    const clone = isFullClone ? 'full' : 'linked';
    const diskStorage = settings.storage ?? "the template's";
    checks.push(
      ok(`Template for ${node.node}`, `${template.config.name} (${template.vmid}), as a ${clone} clone`),
      ok(`Storage on ${node.node}`, `disks on ${diskStorage}, seeds on ${seedStorage}`),
    );
  }
  return checks;
}

async function sourceChecks(
  api: Api,
  { settings, needsDiscovery }: Inputs,
  { sites, visibleVms }: Preflight,
): Promise<Check[]> {
  if (!needsDiscovery) return [ok('Address', 'static, so no source is needed')];
  const node = sites[0]?.node.node ?? visibleVms[0]?.node ?? '';
  const checks = sourcesFor(api, settings, { node, vmid: 0, mac: NOBODYS_MAC }).map(async (source) => {
    const topic = `Address from ${source.name}`;
    if (source.firstHand) {
      return ok(topic, 'works on any network; the seed stands in where the image has no agent');
    }
    const { isBlind, note: said = '' } = await source
      .look(api.signal)
      .catch((error: unknown) => ({ isBlind: true, note: messageOf(error) }));
    return isBlind
      ? note(topic, `will not work: ${said}`)
      : ok(topic, "readable; works if it covers the guests' subnet");
  });
  const nodeHint = note(
    'Address from the node',
    "not read; node-ssh-user adds the node's leases and neighbours",
  );
  return [...(await Promise.all(checks)), ...(settings.nodeSshUser ? [] : [nodeHint])];
}
