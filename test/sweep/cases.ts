// Turns the requests of an undisturbed run into one case for each request and each fault that can strike it.
import type { FaultSpec, LoggedRequest, Simulator } from '../simulator/index.ts';
import type { Plugin } from '../support/plugin-client.ts';

interface FaultKind {
  name: string;
  appliesTo?(request: LoggedRequest): unknown;
  spec(pve: Simulator, plugin: Plugin): FaultSpec;
  /** The driver must get past it and succeed. */
  isSurvivable?: boolean;
  isFatal?: boolean;
}

/** Long enough for the next plugin to start, so that Remove meets the dead process's task still running. */
const OUTLIVING_TASK_MS = 1000;
const isWrite = ({ method }: LoggedRequest) => method !== 'GET';

const FAULT_KINDS: FaultKind[] = [
  { name: 'error reply', spec: () => ({ error: { status: 500, reason: 'injected: file not found' } }) },
  { name: 'lost reply', spec: () => ({ loseReply: true }), isSurvivable: true },
  {
    name: 'failed task',
    appliesTo: ({ upid }) => upid,
    spec: () => ({ failTask: 'injected: file not found' }),
  },
  { name: 'hang', spec: () => ({ hang: 'before', reset: true }), isSurvivable: true },
  { name: 'hang after the effect', appliesTo: isWrite, spec: () => ({ hang: 'after' }), isSurvivable: true },
  {
    name: 'kill -9',
    isFatal: true,
    spec: (pve, plugin) => ({
      before() {
        for (const task of ['linkedClone', 'upload', 'start'] as const)
          pve.durations[task] = OUTLIVING_TASK_MS;
        return plugin.kill();
      },
    }),
  },
];

/** The same for the same step of any run. */
function stepOf({ line, params }: LoggedRequest) {
  const step = line.replace(/UPID:(?:[^:]*:){4}([^:]*):.*:/, '{$1}').replace(/[\da-f]{32}/, '{id}');
  return params.path ? `${step} ${params.path}` : step;
}

/** How often these are sent depends on timing, so each counts once. */
const POLL = /\/(?:tasks\/.*\/status|status\/current|agent\/.*|ipams\/pve\/status)$/;

export function casesFor(requests: LoggedRequest[]) {
  const seen = new Map<string, number>();
  return requests.flatMap((request) => {
    const step = stepOf(request);
    const nth = (seen.get(step) ?? 0) + 1;
    seen.set(step, nth);
    if (nth > 1 && POLL.test(step)) return [];
    return FAULT_KINDS.filter((kind) => kind.appliesTo?.(request) ?? !kind.appliesTo).map((kind) => ({
      ...kind,
      title: `${kind.name} at ${step}${nth > 1 ? ` #${nth}` : ''}`,
      inject: (pve: Simulator, plugin: Plugin) =>
        pve.inject({ match: (sent) => stepOf(sent) === step, nth, ...kind.spec(pve, plugin) }),
    }));
  });
}
