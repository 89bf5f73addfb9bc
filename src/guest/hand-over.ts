import { hasCode, messageOf, ProvisionError } from '../support/errors.ts';
import type { Report } from '../support/progress.ts';
import { maskLikelySecrets } from '../support/secrets.ts';
import { pause, withDeadline } from '../support/waiting.ts';
import { isModuleFailure, parseStatus } from './cloud-init-status.ts';
import { SshFailure } from './dial.ts';
import { gatherEvidence, remedyFor, type GuestEvidence } from './evidence.ts';
import type { SshSession } from './ssh.ts';
import { WATCH_SCRIPT } from './watch-script.ts';

const EVIDENCE_TIMEOUT_MS = 10_000;
const RECONNECT_PAUSE_MS = 250;
const MOST_REFUSALS = 5;
const WARNINGS_SHOWN = 5;

/** Follows the guest's `watch` lines, across connections and reboots. */
class BootState {
  hasAgent = false;
  waitingFor = 'cloud-init to finish';
  /** Set once cloud-init is done and no reboot is pending. */
  isSettled = false;
  isReady = false;
  errors: string[] = [];
  /** Since the script last ran for as long as its connection. */
  refusals = 0;
  readonly #warned = new Set<string>();

  constructor(private readonly report: Report) {}

  hear(line: string): void {
    const [, event, detail = ''] = /^(\w+) ?(.*)$/.exec(line) ?? [];
    if (event === 'agent') this.hasAgent = detail === 'yes';
    if (event === 'stage') this.#waitFor(`cloud-init to finish (stage ${detail})`);
    if (event === 'status') this.#finished(detail);
    if (event === 'earlier' && this.errors.length === 0) {
      this.errors.push(`module ${detail.split(' ')[2]}, before a reboot`);
    }
    if (event === 'rebooting') this.#waitFor('the reboot that the guest asked for');
    if (event === 'locked') this.#waitFor(`the package manager, held by ${detail}`);
    if (event === 'locked' || event === 'ready') this.isSettled = true;
    if (event === 'ready') this.isReady = true;
  }

  /** Only a module's failure outlasts a reboot; other errors may be the shutdown's doing, and will recur if not. */
  connectionLost(): void {
    this.errors = this.errors.filter(isModuleFailure);
    this.isSettled = false;
  }

  /** A guest that is booting or going down refuses commands for a moment. */
  commandRefused(error: unknown): void {
    if (!(error instanceof SshFailure)) throw error;
    if (++this.refusals < MOST_REFUSALS) return;
    throw new ProvisionError(
      'guest-unreachable',
      `the guest accepts the login but runs no command (${maskLikelySecrets(error.message)}). ` +
        'Check that ssh-user has a shell and python3, and no expired password (set chpasswd: {expire: false}).',
    );
  }

  #finished(status: string): void {
    const { errors, warnings } = parseStatus(status);
    this.errors = [...new Set([...this.errors, ...errors])];
    for (const warning of errors.length > 0 ? [] : warnings.slice(0, WARNINGS_SHOWN)) {
      // A connection that is resumed hears the status again.
      if (this.#warned.has(warning)) continue;
      this.#warned.add(warning);
      this.report('warning', `cloud-init: ${maskLikelySecrets(warning).replace(/\s+/g, ' ').slice(0, 300)}`);
    }
  }

  #waitFor(what: string): void {
    if (what !== this.waitingFor) this.report('info', `Waiting for ${what}`);
    this.waitingFor = what;
  }
}

/** Returns once cloud-init has finished, any reboot is over and the package manager is free. */
export async function waitUntilFinished(
  first: SshSession,
  reconnect: () => Promise<SshSession>,
  { signal, report }: { signal: AbortSignal; report: Report },
): Promise<{ hasAgent: boolean }> {
  const state = new BootState(report);
  let session = first;
  try {
    while (!(await watchOnce(session, state, signal))) {
      session.close();
      state.connectionLost();
      report('debug', 'the SSH connection ended; connecting again');
      await pause(RECONNECT_PAUSE_MS * 2 ** state.refusals, signal);
      session = await reconnect();
    }
    if (state.errors.length === 0) return state;
    throw failure(`cloud-init failed in ${state.errors.join('; ')}`, await evidenceFrom(session));
  } catch (error) {
    if (!hasCode(error, 'timeout')) throw error;
    const evidence = await evidenceFrom(session);
    const module =
      evidence.lastModule && !state.isSettled ? `; its last module was ${evidence.lastModule}` : '';
    const cause = `${messageOf(error)} waiting for ${state.waitingFor}${module}`;
    throw failure(cause, evidence, 'If the guest is only slow, raise timeout.');
  } finally {
    session.close();
  }
}

/** True when the outcome is known, false when the connection ended first. */
function watchOnce(session: SshSession, state: BootState, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const onLine = (line: string): void => {
      state.hear(line);
      if (state.isReady || (state.isSettled && state.errors.length > 0)) resolve(true);
    };
    session
      .run('watch', WATCH_SCRIPT, signal, onLine)
      .then(
        (output) => output && (state.refusals = 0),
        (error: unknown) => state.commandRefused(error),
      )
      .then(() => resolve(false), reject);
  });
}

/** Has a deadline of its own, since the create's may be the reason for asking. */
function evidenceFrom(session: SshSession): Promise<GuestEvidence> {
  return withDeadline(EVIDENCE_TIMEOUT_MS, undefined, (signal) => gatherEvidence(session, signal)).catch(
    () => ({
      output: [],
    }),
  );
}

function failure(cause: string, { output }: GuestEvidence, fallback?: string): ProvisionError {
  const remedy =
    remedyFor(output) ??
    fallback ??
    "Fix the user-data or the template; keep-on-failure keeps the guest's logs.";
  const evidence = output.map((line) => `guest: ${line}`);
  return new ProvisionError('cloud-init', `${maskLikelySecrets(cause).slice(0, 500)}. ${remedy}`, evidence);
}
