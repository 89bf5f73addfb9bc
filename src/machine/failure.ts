import { messageOf, ProvisionError } from '../support/errors.ts';
import type { Progress, Report } from '../support/progress.ts';
import { maskKnown } from '../support/secrets.ts';
import type { MachineRecord } from './record.ts';

/** Rancher shows only the tail of a job's log. */
const LONGEST_MESSAGE_BYTES = 2900;
const LONGEST_EVIDENCE_LINE = 240;
const LONGEST_AFTERMATH_LINE = 400;

export type Secrets = readonly (string | undefined)[];

export function maskedReport(
  onProgress: ((progress: Progress) => void) | undefined,
  secrets: Secrets,
): Report {
  return (level, message) => onProgress?.({ level, message: maskKnown(message, secrets) });
}

export function describeMachine({ name, vmid, node }: MachineRecord): string {
  return vmid ? `${name} (VM ${vmid}${node ? ` on ${node}` : ''})` : name;
}

/** The headline, the evidence, what became of things and, last of all, the cause. */
export function explain(
  error: unknown,
  headline: string,
  secrets: Secrets,
  aftermath: readonly string[] = [],
): ProvisionError {
  const known = error instanceof ProvisionError ? error : new ProvisionError('unexpected', messageOf(error));
  const clean = (text: string, limit: number): string => clip(maskKnown(text, secrets), limit);
  const evidence = known.evidence.map((line) => clean(line, LONGEST_EVIDENCE_LINE));
  const opening = clean(headline, LONGEST_AFTERMATH_LINE);
  const outcome = aftermath.map((line) => clean(line, LONGEST_AFTERMATH_LINE));
  const room = (...lines: string[]): number =>
    LONGEST_MESSAGE_BYTES - Buffer.byteLength([opening, ...outcome, ...lines].join('\n  '));
  const cause = clean(`Cause: ${known.message}`, room());
  while (evidence.length > 0 && room(cause, ...evidence) < 0) evidence.shift();
  const message = [opening, ...evidence.map((line) => `  ${line}`), ...outcome, cause].join('\n');
  return new ProvisionError(known.code === 'timeout' ? 'proxmox' : known.code, message, evidence);
}

function clip(text: string, limitBytes: number): string {
  if (Buffer.byteLength(text) <= limitBytes) return text;
  return `${text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(limitBytes - 3)).read)}…`;
}
