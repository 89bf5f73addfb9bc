import { messageOf, ProvisionError, type ErrorCode } from '../support/errors.ts';

const EXIT_CODES: Record<ErrorCode, number> = {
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

/** Prints the errors, and returns the exit code: an interruption's, else the first one's. */
export function reportFailures(errors: readonly unknown[]): number {
  for (const message of new Set(errors.map(messageOf))) console.error(message);
  const codes = errors.map(exitCodeOf);
  return codes.find((code) => code === EXIT_CODES.interrupted) ?? codes[0] ?? 0;
}

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

/** YAML 1.1, which Ansible and kubectl read, unless JSON is asked for. */
export async function printDocument(value: unknown, json: boolean): Promise<void> {
  if (json) printJson(value);
  else process.stdout.write((await import('yaml')).stringify(value, { version: '1.1', lineWidth: 0 }));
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
  console.log(
    lines
      .map((cells) =>
        cells
          .map((cell, index) => cell.padEnd(widths[index] ?? 0))
          .join('  ')
          .trimEnd(),
      )
      .join('\n'),
  );
}
