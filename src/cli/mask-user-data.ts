import { isMap, isPair, parseAllDocuments, visit, type Scalar } from 'yaml';
import { MASK, maskLikelySecrets } from '../support/secrets.ts';

const SECRET_KEY = /passw(?:or)?d$|secret|token|private/i;
/** Base64 hides a secret from masking, but not from the reader. Public SSH keys begin with AAAA. */
const LONG_BASE64 = /(?<![\w+/])(?!AAAA)[A-Za-z0-9+/]{60,}(?:\n *[A-Za-z0-9+/]+(?==*$))*={0,2}/gm;

/** User-data as it was written, less whatever looks like a secret. */
export function maskUserData(text: string): string {
  let masked = '';
  let copiedTo = 0;
  for (const [start, end] of secretRanges(text)) {
    masked += text.slice(copiedTo, start) + text.slice(start, end).replace(/\S(?:[^]*\S)?/, MASK);
    copiedTo = end;
  }
  masked += text.slice(copiedTo);
  return maskLikelySecrets(masked).replace(LONG_BASE64, MASK);
}

/** The values that only the YAML around them shows to be secret: blocks, password lists and encoded files. */
function secretRanges(text: string): [number, number][] {
  if (text.startsWith('#!')) return [];
  const ranges: [number, number][] = [];
  for (const document of parseAllDocuments(text, { version: '1.1', uniqueKeys: false, logLevel: 'silent' })) {
    visit(document, {
      Scalar(role, { range, tag, value }: Scalar, ancestors) {
        const keys = ancestors.filter(isPair).map(({ key }) => String(key));
        const isEncoded =
          tag?.endsWith('binary') ||
          (keys.at(-1) === 'content' && ancestors.findLast(isMap)?.has('encoding'));
        const isSecret = SECRET_KEY.test(keys.at(-1) ?? '') || keys.join('.') === 'chpasswd.list';
        if (range && role !== 'key' && typeof value !== 'boolean' && (isEncoded || isSecret)) {
          ranges.push([range[0], range[1]]);
        }
      },
    });
  }
  return ranges;
}
