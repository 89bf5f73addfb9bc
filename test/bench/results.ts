export function percentile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

const rounded = (value) => String(Number(value.toPrecision(3)));

/** Samples by measure and by column, printed as a Markdown table of medians with their ranges. */
export class Results {
  #rows = new Map<string, Map<string, number[]>>();

  add(column: string, measures: Record<string, number>) {
    for (const [measure, value] of Object.entries(measures)) {
      const row = this.#rows.get(measure) ?? new Map();
      this.#rows.set(measure, row.set(column, [...(row.get(column) ?? []), value]));
    }
  }

  print(title: string) {
    const columns = [...new Set([...this.#rows.values()].flatMap((row) => [...row.keys()]))];
    const cell = (values) => {
      if (!values) return '';
      const [least, most] = [Math.min(...values), Math.max(...values)].map(rounded);
      return rounded(percentile(values, 0.5)) + (least === most ? '' : ` (${least}–${most})`);
    };
    const rows = [...this.#rows].map(([measure, row]) => [
      measure,
      ...columns.map((column) => cell(row.get(column))),
    ]);
    const lines = [[title, ...columns], ['---', ...columns.map(() => '---')], ...rows];
    console.log(`\n${lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}`);
  }
}
