import { pause, poll } from '../support/waiting.ts';
import { path, type Api } from './api.ts';
import { causedBy, classify, ignoring, ProxmoxError, type Cause } from './errors.ts';
import { retry } from './retry.ts';
import type { Request } from './transport.ts';

export interface Task {
  upid: string;
  node: string;
  type: string;
  /** What it works on: mostly a VMID, and for a clone the template's. */
  subject: string;
  user: string;
}

export interface Waiting {
  /** The shortest pause between looks; longer for tasks that are known to take a while. */
  quickestMs?: number;
  /** Receives the task's latest log line while it runs. */
  onLogLine?: (line: string) => void;
}

/** Even a slow task is refused at once. */
const FIRST_LOOK_MS = 25;
/** These change nothing, and last for as long as someone watches. */
const CONSOLE_TASKS = ['vncproxy', 'termproxy'];
const LOG_LINES_KEPT = 8;
const MOST_LOG_LINES = 100_000;

function taskOf(upid: string): Task {
  const [, node = '', , , , type = '', subject = '', user = ''] = upid.split(':');
  return { upid, node, type, subject, user };
}

/** Sends a write and waits for its task, if it starts one. */
export async function runTask(api: Api, request: Request, waiting?: Waiting): Promise<void> {
  const upid = await api.write<string | null>(request);
  if (upid) await waitForTask(api, taskOf(upid), waiting);
}

async function waitForTask(
  api: Api,
  task: Task,
  { quickestMs = 20, onLogLine }: Waiting = {},
): Promise<void> {
  let linesSeen = 0;
  await pause(FIRST_LOOK_MS, api.signal);
  const exit = await poll(
    api.signal,
    async () => {
      const exitStatus = await exitStatusOf(api, task);
      if (exitStatus === undefined && onLogLine) {
        const lines = await logOf(api, task, linesSeen);
        linesSeen += lines.length;
        lines.slice(-1).forEach((line) => onLogLine(line));
      }
      return exitStatus;
    },
    quickestMs,
  );
  if (exit === 'OK') return;
  if (exit.startsWith('WARNINGS')) {
    const warnings = (await logOf(api, task)).filter((line) => line.startsWith('WARN'));
    return api.report('warning', `task ${task.type} succeeded with ${exit}: ${warnings.join('; ')}`);
  }
  const kind = classify(exit);
  // Lost races are frequent under load, and their logs say no more than their status.
  const log = kind === 'vmid-taken' || kind === 'busy' ? [] : await logOf(api, task);
  const evidence = log.slice(-LOG_LINES_KEPT).map((line) => `task log: ${line}`);
  throw new ProxmoxError(kind, `Proxmox task ${task.type} on ${task.node} failed: ${exit}`, evidence);
}

/** Failing to look at a task is not the task's failure: it runs on, just as after a lost reply. */
async function exitStatusOf(api: Api, { node, upid }: Task): Promise<string | undefined> {
  const { status, exitstatus } = await api
    .get<{ status: string; exitstatus?: string }>(path`/nodes/${node}/tasks/${upid}/status`)
    .catch((error: unknown) => {
      throw causedBy(error, 'rejected', 'command-timeout')
        ? new ProxmoxError('reply-lost', error.message)
        : error;
    });
  return status === 'stopped' ? (exitstatus ?? 'no exit status') : undefined;
}

/** The log only adds detail, so failing to read it must not hide the task's own outcome. */
async function logOf(api: Api, { node, upid }: Task, start: number = 0): Promise<string[]> {
  const lines = await api
    .impatient()
    .get<{ t: string }[]>(path`/nodes/${node}/tasks/${upid}/log`, { start, limit: MOST_LOG_LINES })
    .catch(() => []);
  return lines.map((line) => line.t).filter((line) => line !== 'no content');
}

/** The caller's own work that is under way on a node. */
export async function runningTasks(api: Api, node: string): Promise<Task[]> {
  const rows = await api.get<{ upid: string; endtime?: number }[]>(path`/nodes/${node}/tasks`, {
    source: 'active',
    limit: 1000,
  });
  return rows
    .filter((row) => !row.endtime)
    .map((row) => taskOf(row.upid))
    .filter((task) => task.user === api.identity && !CONSOLE_TASKS.includes(task.type));
}

/**
 * Waits until the wanted tasks that are running now have ended, however they end. Returns how many there were.
 * `bystanders` are nodes that are asked too, but may fail to answer.
 */
export async function outwaitTasks(
  api: Api,
  nodes: readonly string[],
  wanted: (task: Task) => boolean,
  bystanders: readonly string[] = [],
): Promise<number> {
  const listings = [...new Set([...nodes, ...bystanders])].map((node) =>
    nodes.includes(node) ? runningTasks(api, node) : runningTasks(api.impatient(), node).catch(() => []),
  );
  const tasks = (await Promise.all(listings)).flat().filter(wanted);
  for (const task of tasks) await poll(api.signal, () => exitStatusOf(api, task), 50);
  return tasks.length;
}

/**
 * Repeats `lookThenWrite` until it gets through. It must first read the state and do only what is still
 * missing; after a lost reply the task that may have started is waited out, so that the look sees its effect.
 */
export function converge<T>(
  api: Api,
  scope: { node: string; vmid?: number; alsoRetry?: Cause[] },
  lookThenWrite: (isRepeat: boolean) => Promise<T>,
): Promise<T> {
  let attempts = 0;
  const briefly: Cause[] = ['reply-lost', 'changed-meanwhile', ...(scope.alsoRetry ?? [])];
  return retry(api.signal, { patiently: ['busy'], briefly, retries: 5 }, async () => {
    try {
      return await lookThenWrite(attempts++ > 0);
    } catch (error) {
      if (!causedBy(error, 'reply-lost')) throw error;
      const isOurs = (task: Task): boolean =>
        scope.vmid ? task.subject === String(scope.vmid) : task.type.startsWith('img');
      await outwaitTasks(api, [scope.node], isOurs).catch(ignoring('reply-lost'));
      throw error;
    }
  });
}

export async function stopTask(api: Api, { node, upid }: Task): Promise<void> {
  await api.write({ method: 'DELETE', path: path`/nodes/${node}/tasks/${upid}` });
}
