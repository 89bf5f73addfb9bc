export const MOST_MACHINES = 1000;

export function machineCount(text: string): number {
  if (!/^\d+$/.test(text.trim()) || Number(text) > MOST_MACHINES) {
    throw new Error(`expected a whole number up to ${MOST_MACHINES}`);
  }
  return Number(text);
}

export function numberedNames(stem: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${stem}-${index + 1}`);
}

/** Puts web-2 before web-10. */
export function sortedNaturally(texts: readonly string[]): string[] {
  return texts.toSorted(new Intl.Collator('en', { numeric: true }).compare);
}
