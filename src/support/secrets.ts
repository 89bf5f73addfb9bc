export const MASK = '********';
const SHORTEST_SECRET = 4;

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g;
const SECRET_NAME = String.raw`(?:token|secret|(?<!no|ch)passw(?:or)?d|passphrase|[_-]pass|psk|(?:api|access|auth|private|preshared)[_-]?key)`;
const LABEL = String.raw`${SECRET_NAME}(?:[_-]key)?["']?`;
const NOT_A_SECRET = String.raw`(?!(?:true|false)\b|[|>]-?\s)`;
const VALUE = String.raw`("[^"\n]*"|'[^'\n]*'|[^\s"']+)`;

/** Each captures a label, then the secret that follows it. */
const LABELLED_SECRETS = [
  // On a line of its own, a value without quotes may hold spaces.
  new RegExp(String.raw`^([\w \t.-]{0,80}${LABEL}:[ \t]{1,40})${NOT_A_SECRET}([^\s"'].*)`, 'gim'),
  new RegExp(String.raw`(${LABEL}(?:[ \t]{0,40}=[ \t]{0,40}|:[ \t]{0,40}))${NOT_A_SECRET}${VALUE}`, 'gi'),
  new RegExp(String.raw`(--[\w-]{0,30}${SECRET_NAME}[ \t]+)${VALUE}`, 'gi'),
  /(\bBearer[ \t]+|\bAuthorization: Basic[ \t]+)([^\s"']+)/gi,
  /(:\/\/[^\s/:@]{1,100}:)([^\s/@]{1,200})(?=@)/g,
];

/** Values that a text labels as secret, so that they can be masked where they turn up without the label. */
export function labelledSecrets(text: string): string[] {
  return LABELLED_SECRETS.flatMap((pattern) =>
    [...text.matchAll(pattern)].map(([, , value = '']) => value.replace(/^["']|["']$/g, '')),
  );
}

/** Hides the known secrets. For our own messages, whose wording must stay whole. */
export function maskKnown(text: string, secrets: readonly (string | undefined)[]): string {
  return secrets.reduce<string>(
    (masked, secret) =>
      secret && secret.length >= SHORTEST_SECRET ? masked.replaceAll(secret, MASK) : masked,
    text,
  );
}

/** Hides whatever looks like a secret. For text that others wrote: a guest's output, user-data. */
export function maskLikelySecrets(text: string): string {
  return LABELLED_SECRETS.reduce(
    (masked, pattern) => masked.replace(pattern, `$1${MASK}`),
    text.replace(PRIVATE_KEY, MASK),
  );
}
