import { isCollection, isNode, isScalar, visit, type Document, type YAMLError } from 'yaml';
import { badInput, messageOf, type ProvisionError } from '../support/errors.ts';
import { adoptScalar, readAsCloudInit, readYaml, type YamlRules } from './yaml-dialect.ts';

export type YamlPath = readonly (string | number)[];

export interface YamlFile {
  value: unknown;
  /** The message, with the line of the value at `path` or of the nearest value around it. */
  problem(path: YamlPath, message: string): string;
}

const DEEPEST_NESTING = 64;
/** Counts what aliases expand to, so that a few lines cannot grow into millions of values. */
const MOST_ALIAS_USES = 10_000;

// Every value stays the text that was typed, so that a password such as 0123 or 1e5 is not taken for a number.
const AS_TEXT: YamlRules = { schema: 'failsafe', customTags: ['null'], merge: true };

export function parseYaml(text: string, fileName: string, dialect: 'cloud-init' | 'text'): YamlFile {
  const { document, lineCounter, failure } =
    dialect === 'text' ? readYaml(text, AS_TEXT) : readAsCloudInit(text);
  const at = (offset: number, message: string): string =>
    `${fileName}, line ${lineCounter.linePos(offset).line}: ${message}`;
  const invalid = (offset: number, reason: string): ProvisionError =>
    badInput(at(offset, `not valid YAML: ${reason}`));

  if (failure) throw invalid(startOf(failure, document), failure.message.replace(/(?:: |; please ).*/s, ''));
  visit(document, (_key, node, ancestors) => {
    if (isCollection(node) && ancestors.filter(isCollection).length >= DEEPEST_NESTING) {
      throw invalid(node.range?.[0] ?? 0, `nested deeper than the limit of ${DEEPEST_NESTING} levels`);
    }
    if (dialect === 'cloud-init' && isScalar(node) && !adoptScalar(node, ancestors)) {
      throw invalid(node.range?.[0] ?? 0, 'cloud-init reads this value only in quotes');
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
      value: document.toJS({ maxAliasCount: MOST_ALIAS_USES }),
      problem: (path, message) => at(offsetOf(path), message),
    };
  } catch (error) {
    throw badInput(`${fileName}: not valid YAML: ${messageOf(error).replace(/: .*/s, '')}`);
  }
}

/** An unclosed quote is noticed only where its text ends, which may be the end of the file. */
function startOf({ code, pos: [noticedAt] }: YAMLError, document: Document): number {
  let start = noticedAt;
  if (code !== 'MISSING_CHAR') return start;
  visit(document, {
    Scalar(_key, { type, range }) {
      if (type?.startsWith('QUOTE') && range?.[1] === noticedAt) start = range[0];
    },
  });
  return start;
}

function keyOf(item: unknown): unknown {
  return (item as { key?: unknown } | undefined)?.key;
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
