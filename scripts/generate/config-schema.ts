// The config file's keys and shapes, for editors. The values themselves are checked by pve-provision.
import { MOST_MACHINES } from '../../src/cli/names.ts';
import { helpWithDefault, OPTIONS, type NamedOption } from '../../src/options/table.ts';

const SHAPES = {
  text: { type: ['string', 'number', 'array', 'null'], items: { type: ['string', 'number'] } },
  bool: { enum: [true, false, 'true', 'false', 'yes', 'no', 'on', 'off', 1, 0, null] },
  list: {
    type: ['array', 'string', 'number', 'object', 'null'],
    items: { type: ['string', 'number', 'object'] },
  },
};

const byName = (describe: (option: NamedOption) => object) =>
  Object.fromEntries(OPTIONS.map((option) => [option.name, describe(option)]));

export function configSchema() {
  const group = {
    type: ['object', 'null'],
    additionalProperties: false,
    not: { type: 'object', required: ['count', 'names'] },
    properties: {
      count: { description: 'Make GROUP-1 to GROUP-n', type: 'integer', minimum: 0, maximum: MOST_MACHINES },
      names: { description: "The machines' names, instead of count", ...SHAPES.text },
      ...byName(({ name }) => ({ $ref: `#/properties/${name}` })),
    },
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    $comment: 'Written by "npm run generate".',
    title: 'pve-provision --config',
    type: ['object', 'null'],
    additionalProperties: false,
    definitions: SHAPES,
    properties: {
      // Draft 7 ignores whatever stands beside a $ref.
      ...byName((option) => ({
        description: helpWithDefault(option),
        allOf: [{ $ref: `#/definitions/${option.kind ?? 'text'}` }],
      })),
      groups: {
        description: 'Groups of machines by name, each with options that override the shared ones',
        type: ['object', 'null'],
        additionalProperties: group,
      },
    },
  };
}
