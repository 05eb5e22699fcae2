$schema: https://json-schema.org/draft/2020-12/schema
description: One row of the sample sheet. An empty cell counts as absent.
type: object
required: [experiment, path]
properties:
  experiment: {type: string, maxLength: 500, description: A name that no other row has.}
  path: {type: string, description: Sequences or peaks.}
  factor: {type: string, maxLength: 500, description: Rows that share one get a multitask model.}
  test: {type: string, description: Sequences or peaks to evaluate the model on.}
  negatives: {type: string, description: "shuffle, genomic or a file."}
  expect: {type: string, maxLength: 500, description: "The factor whose motif is sought, if not `factor`."}
  values: {type: string, description: The column to regress on.}
  log_values: {enum: ["yes", "no"], description: Whether to learn the logarithms of the values.}
dependentRequired:
  log_values: [values]
