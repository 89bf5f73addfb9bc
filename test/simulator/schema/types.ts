/** The description of one parameter, or of one key of a property string. */
export interface Parameter {
  type: 'string' | 'integer' | 'number' | 'boolean';
  required?: boolean;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  maxLength?: number;
  pattern?: RegExp;
  requires?: string;
  /** Returns what is wrong with the value, if anything. */
  check?(value: string): string | undefined;
  /** The keys of a property string. */
  keys?: Parameters;
  /** The key of a property string that may be given as a bare value. */
  defaultKey?: string;
}

export type Parameters = Record<string, Parameter>;

export const text: Parameter = { type: 'string' };
export const flag: Parameter = { type: 'boolean' };
export const integer = (minimum?: number, maximum?: number): Parameter => ({
  type: 'integer',
  minimum,
  maximum,
});
export const number = (minimum?: number, maximum?: number): Parameter => ({
  type: 'number',
  minimum,
  maximum,
});
export const oneOf = (words: string): Parameter => ({ type: 'string', enum: words.split(' ') });
export const upTo = (maxLength: number): Parameter => ({ type: 'string', maxLength });
export const matching = (pattern: RegExp): Parameter => ({ type: 'string', pattern });
export const required = (parameter: Parameter): Parameter => ({ ...parameter, required: true });
export const properties = (keys: Parameters, defaultKey?: string): Parameter => ({
  type: 'string',
  keys,
  defaultKey,
});

/** The same description for each of several names. */
export const each = (names: string, parameter: Parameter): Parameters =>
  Object.fromEntries(names.split(' ').map((name) => [name, parameter]));

/** `net0` to `net31`, and the like. */
export const numbered = (prefix: string, count: number, parameter: Parameter): Parameters =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index}`, parameter]));

export const splitList = (list = '') => list.split(/[,;\s]+/).filter(Boolean);

const format = (pattern: RegExp, complaint: (value: string) => string): Parameter => ({
  type: 'string',
  check: (value) => (pattern.test(value) ? undefined : complaint(value)),
});

export const listOf = ({ check }: Parameter): Parameter => ({
  type: 'string',
  check: (list) => splitList(list).map(check!).find(Boolean),
});

export const vmid: Parameter = {
  ...integer(100, 999_999_999),
  check: format(/^[1-9]\d{2,8}$/, () => 'value does not look like a valid VM ID').check,
};
export const nodeName = format(
  /^[a-z\d]([a-z\d-]*[a-z\d])?$/i,
  () => 'value does not look like a valid node name',
);
export const dnsName = format(
  /^([a-z\d]([a-z\d-]*[a-z\d])?\.)*[a-z\d]([a-z\d-]*[a-z\d])?$/i,
  () => 'value does not look like a valid DNS name',
);
export const storageId = format(
  /^[a-z][\w.-]*[a-z\d]$/i,
  (id) => `storage ID '${id}' contains illegal characters`,
);
export const poolId = format(
  /^[\w.-]+(\/[\w.-]+){0,2}$/,
  (id) => `pool name '${id}' contains invalid characters`,
);
export const configId = format(/^[a-z][\w-]+$/i, (id) => `invalid configuration ID '${id}'`);
export const tagList = listOf(format(/^\w[\w+.-]*$/, () => 'invalid characters in tag'));
export const macAddress = format(
  /^[\da-f][02468ace](:[\da-f]{2}){5}$/i,
  () => 'value does not look like a valid unicast MAC address',
);
export const diskSize = format(/^\d+(\.\d+)?[KMGT]?$/, () => 'value does not look like a valid disk size');
export const contentType = format(
  /^(images|rootdir|vztmpl|iso|backup|snippets|import|none)$/,
  (type) => `invalid content type '${type}'`,
);
