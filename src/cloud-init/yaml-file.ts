import { isCollection, isNode, LineCounter, parseDocument, visit } from 'yaml';
import { badInput, messageOf, type ProvisionError } from '../support/errors.ts';

export type YamlPath = readonly (string | number)[];

export interface YamlFile {
  value: unknown;
  /** The message, with the line of the value at `path` or of the nearest value around it. */
  problem(path: YamlPath, message: string): string;
}

const DEEPEST_NESTING = 64;

const DIALECTS = {
  // cloud-init reads YAML 1.1, and lets a repeated key win.
  'cloud-init': { version: '1.1', uniqueKeys: false },
  // Every value stays the text that was typed, so that a password such as 0123 or 1e5 is not taken for a number.
  text: { schema: 'failsafe', customTags: ['null'], merge: true },
} satisfies Record<string, Parameters<typeof parseDocument>[1]>;

export function parseYaml(text: string, fileName: string, dialect: keyof typeof DIALECTS): YamlFile {
  const lineCounter = new LineCounter();
  const rules = DIALECTS[dialect];
  // Without pretty errors no message quotes the file, which may hold secrets.
  const document = parseDocument(text, { ...rules, lineCounter, prettyErrors: false, logLevel: 'error' });
  const at = (offset: number, message: string): string =>
    `${fileName}, line ${lineCounter.linePos(offset).line}: ${message}`;
  const invalid = (offset: number, reason: string): ProvisionError =>
    badInput(at(offset, `not valid YAML: ${reason}`));

  const failure = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (failure) throw invalid(failure.pos[0], failure.message.replace(/(?:: |; please ).*/s, ''));
  visit(document, (_key, node, ancestors) => {
    if (isCollection(node) && ancestors.filter(isCollection).length >= DEEPEST_NESTING) {
      throw invalid(node.range?.[0] ?? 0, `nested deeper than the limit of ${DEEPEST_NESTING} levels`);
    }
  });

  const offsetOf = (path: YamlPath): number => {
    let offset = 0;
    for (let depth = 0; depth < path.length; depth++) {
      const parent = document.getIn(path.slice(0, depth), true);
      if (!isCollection(parent)) break;
      const item = parent.items.find((entry, index) => String(keyOf(entry) ?? index) === String(path[depth]));
      const node = keyOf(item) ?? item;
      if (isNode(node)) offset = node.range?.[0] ?? offset;
    }
    return offset;
  };
  try {
    return {
      value: document.toJS(),
      problem: (path, message) => at(offsetOf(path), message),
    };
  } catch (error) {
    throw badInput(`${fileName}: not valid YAML: ${messageOf(error).replace(/: .*/s, '')}`);
  }
}

function keyOf(item: unknown): unknown {
  return (item as { key?: unknown } | undefined)?.key;
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
