/** What went wrong, for programs. The command line derives its exit code from this. */
export type ErrorCode =
  | 'bad-input'
  | 'proxmox'
  | 'guest-unreachable'
  | 'cloud-init'
  | 'interrupted'
  | 'timeout'
  | 'not-running'
  | 'gone'
  | 'unexpected';

/** Every failure we foresee. The message holds the cause and what to do, never a secret. */
export class ProvisionError extends Error {
  override name = 'ProvisionError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    /** What others said: a task's log, each address source, the guest's output. */
    readonly evidence: readonly string[] = [],
  ) {
    super(message);
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return error instanceof ProvisionError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The error for something a user typed or saved wrongly. */
export function badInput(message: string): ProvisionError {
  return new ProvisionError('bad-input', message);
}

/** One problem as it is; several as a counted list. */
export function listProblems(problems: readonly string[]): string {
  if (problems.length === 1) return problems.join();
  return [`${problems.length} problems:`, ...problems.map((problem) => `- ${problem}`)].join('\n');
}
