$schema: https://json-schema.org/draft/2020-12/schema
type: object
required: [samples, results]
additionalProperties: false
properties:
  samples: {type: [string, number]}
  results: {type: [string, number]}
  genome: {type: string}
  exclude: {type: string}
  database: {type: [string, array], items: {type: string}, minItems: 1}
  window: {anyOf: [{type: integer, minimum: 20}, {const: given}]}
  top: {type: integer, minimum: 10}
  filters: {type: integer, minimum: 1}
  seed: {type: integer, minimum: 0}
  threads: {type: integer, minimum: 1}
  multitask: {type: boolean}
