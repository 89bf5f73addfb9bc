import { hasCode, messageOf, ProvisionError, type ErrorCode } from '../support/errors.ts';

export const EXIT_CODES: Record<ErrorCode, number> = {
  unexpected: 1,
  'bad-input': 2,
  proxmox: 3,
  timeout: 3,
  gone: 3,
  'not-running': 4,
  'guest-unreachable': 4,
  'cloud-init': 5,
  interrupted: 130,
};

export function exitCodeOf(error: unknown): number {
  return EXIT_CODES[error instanceof ProvisionError ? error.code : 'unexpected'];
}

export interface Failure {
  /** The machine that it befell. */
  name?: string;
  error: unknown;
}

/** Prints each error once, and returns the exit code: an interruption's, else the first one's. */
export function reportFailures(failures: readonly Failure[]): number {
  const alike = new Map<string, Failure[]>();
  for (const failure of failures) {
    const key = likenessOf(failure);
    alike.set(key, [...(alike.get(key) ?? []), failure]);
  }
  const reports = [...alike.values()].map(([first, ...others]) => {
    const also = others.flatMap(({ name }) => name ?? []).join(', ');
    return withName(first as Failure) + (also && `\nThe same for ${also}.`);
  });
  if (reports.length > 0) console.error(reports.join('\n\n'));
  const codes = failures.map(({ error }) => exitCodeOf(error));
  return codes.find((code) => code === EXIT_CODES.interrupted) ?? codes[0] ?? 0;
}

/** Equal for machines that failed in the same way, whatever their VMIDs and seeds. */
function likenessOf({ name, error }: Failure): string {
  if (!name) return messageOf(error);
  const [story = '', ...cause] = messageOf(error)
    .replace(` ${name}`, '')
    .split(/^(?=Cause: )/m);
  return story.replace(/\b[\da-f]*\d[\da-f]*\b/g, '') + cause.join('');
}

function withName({ name, error }: Failure): string {
  if (hasCode(error, 'not-running')) {
    return `${name} is not running; start it with: pve-provision start ${name}`;
  }
  const message = messageOf(error);
  return !name || message.includes(` ${name}`) || message.startsWith(name) ? message : `${name}: ${message}`;
}

/** The cause in one line, where the whole explanation has no room. */
export function gistOf(error: unknown): string {
  const message = messageOf(error);
  return (/^Cause: (.*)/m.exec(message)?.[1] ?? message).replace(/:?(?:\n[^]*)?$/, '');
}

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

/** YAML, unless JSON is asked for. */
export async function printDocument(value: unknown, json: boolean): Promise<void> {
  if (json) printJson(value);
  else console.log((await import('./yaml-text.ts')).yamlText(value));
}

export function printTable<Row extends object>(
  rows: readonly Row[],
  columns: readonly (keyof Row & string)[],
): void {
  const lines = [
    columns.map((column) => column.toUpperCase()),
    ...rows.map((row) => columns.map((column) => String(row[column] ?? '-'))),
  ];
  const widths = columns.map((_, index) => Math.max(...lines.map((cells) => cells[index]?.length ?? 0)));
  const aligned = lines.map((cells) => cells.map((cell, index) => cell.padEnd(widths[index] ?? 0)));
  console.log(aligned.map((cells) => cells.join('  ').trimEnd()).join('\n'));
}
