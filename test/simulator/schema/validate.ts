import { badParameters } from '../errors.ts';
import { parseProperties } from './property-string.ts';
import type { Parameter, Parameters } from './types.ts';

const TYPES = {
  string: /^/,
  integer: /^[+-]?\d+$/,
  number: /^[+-]?(\d+\.\d+|\d+\.|\.\d+|\d+)([eE][+-]?\d+)?$/,
  boolean: /^[01]$/,
};

// Inside a property string, unlike in a request, booleans may be words.
const BOOLEAN_WORD = /^(on|off|yes|no|true|false)$/i;

function propertyStringProblem({ keys, defaultKey }: Parameter, value: string) {
  let parsed;
  try {
    parsed = parseProperties(value, defaultKey);
  } catch (error) {
    return { '': `invalid format - ${(error as Error).message}\n` };
  }
  for (const [key, item] of Object.entries(parsed)) {
    if (keys![key]?.type === 'boolean' && BOOLEAN_WORD.test(item)) parsed[key] = '1';
  }
  return problemsOf(keys!, parsed);
}

function problemOf(name: string, parameter: Parameter, value: string) {
  const { type, minimum = -Infinity, maximum = Infinity, maxLength = Infinity, pattern } = parameter;
  if (!TYPES[type].test(value)) return `type check ('${type}') failed - got '${value}'`;
  if (parameter.enum && !parameter.enum.includes(value)) {
    return `value '${value}' does not have a value in the enumeration '${parameter.enum.join(', ')}'`;
  }
  const complaint = parameter.check?.(value);
  if (complaint) return `invalid format - ${complaint}\n`;
  if (parameter.keys) {
    const inner = propertyStringProblem(parameter, value);
    const lines = Object.entries(inner).map(([key, problem]) => `${name}.${key}: ${problem}\n`);
    if (lines.length > 0) return inner[''] ?? `invalid format - format error\n${lines.join('')}`;
  }
  if (pattern && !pattern.test(value)) return 'value does not match the regex pattern';
  if (value.length > maxLength) return `value may only be ${maxLength} characters long`;
  if (Number(value) < minimum) return `value must have a minimum value of ${minimum}`;
  if (Number(value) > maximum) return `value must have a maximum value of ${maximum}`;
  return undefined;
}

function problemsOf(parameters: Parameters, values: Record<string, string | null>) {
  const problems: Record<string, string> = {};
  for (const name in parameters) {
    if (parameters[name].required && typeof values[name] !== 'string') {
      problems[name] = 'property is missing and it is not optional';
    }
  }
  for (const [name, value] of Object.entries(values)) {
    if (!Object.hasOwn(parameters, name)) {
      problems[name] =
        'property is not defined in schema and the schema does not allow additional properties';
      continue;
    }
    const { requires } = parameters[name];
    const problem = value === null ? undefined : problemOf(name, parameters[name], value);
    if (problem) problems[name] = problem;
    if (requires && !(requires in values))
      problems[requires] = `missing property - '${name}' requires this property`;
  }
  return problems;
}

export function validate(parameters: Parameters, values: Record<string, string | null>) {
  const problems = problemsOf(parameters, values);
  if (Object.keys(problems).length > 0) badParameters(problems);
}
