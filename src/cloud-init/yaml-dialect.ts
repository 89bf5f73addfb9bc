// cloud-init reads YAML with PyYAML, which departs from the standard that our parser keeps. Its word counts.
import { isCollection, LineCounter, parseDocument, type Document, type Scalar, type YAMLError } from 'yaml';

export type YamlRules = Parameters<typeof parseDocument>[1];

interface Reading {
  document: Document;
  lineCounter: LineCounter;
  failure?: YAMLError;
}

/** Each line that has to be indented costs another reading; this bounds them all together. */
const MOST_BYTES_REREAD = 2 ** 20;
const INDENT = ' '.repeat(40);

export function readYaml(text: string, rules: YamlRules): Reading {
  const lineCounter = new LineCounter();
  // Without pretty errors no message quotes the file, which may hold secrets.
  const document = parseDocument(text, { ...rules, lineCounter, prettyErrors: false, logLevel: 'error' });
  const failure =
    document.errors.find(({ message }) => !message.startsWith('Comments must be separated')) ??
    document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  return { document, lineCounter, failure };
}

/** PyYAML takes a lone dash in brackets, as in `[tar, xf, -]`, and lines in quotes or brackets at any depth. */
export function readAsCloudInit(original: string): Reading {
  const rules = { version: '1.1', uniqueKeys: false } as const;
  let text = original.replace(/(?<=[[,\s])-(?=[,\]])/g, '_');
  const first = readYaml(text, rules);
  let reading = first;
  for (let reread = 0; reading.failure; reread += text.length) {
    const { message, pos } = reading.failure;
    const shallow = /sufficiently indented|Missing closing/.test(message)
      ? text.slice(pos[0]).search(/\S/)
      : -1;
    if (shallow < 0 || reread > MOST_BYTES_REREAD) return first;
    const start = text.lastIndexOf('\n', pos[0] + shallow) + 1;
    if (text.startsWith(INDENT, start)) return first;
    text = text.slice(0, start) + INDENT + text.slice(start);
    reading = readYaml(text, rules);
  }
  return reading;
}

/** Gives a scalar the value that PyYAML would; false if it would refuse it, and with it the whole file. */
export function adoptScalar(scalar: Scalar, ancestors: readonly unknown[]): boolean {
  const { type, source = '', tag } = scalar;
  if (type !== 'PLAIN' || tag) return true;
  if (/^(?:[yn.]|[-+]?\d+e[-+]?\d+|0[0-7]*[89]\d*)$/i.test(source)) scalar.value = source;
  const isInBrackets = ancestors.some((node) => isCollection(node) && node.flow);
  return source !== '=' && !source.includes('\t') && !(isInBrackets && source.includes('?'));
}
