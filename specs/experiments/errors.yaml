# Which errors in the training traces does a model survive? After Havrilla and Iyer, Ye et al., and Valmeekam et al.
# One atom goes through eight lookup tables. Only the training split is edited; the test has unseen chains.
version: 1
seeds: [0, 1, 2]
elements: {alphabet: A-H, length: 1}
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
  d: {primitive: substitute, seed: 4}
chains: {depth: 8, of: [a, b, c, d]}
template: bare
splits:
  train: {chains: {part: [0.0, 0.9]}, size: 64000, edits: {mode: slip, p: 0}}
  test: {chains: {part: [0.9, 1.0]}, size: 500}
sweep:
  splits.train.edits.mode: [slip, carry, retry, swap]
  splits.train.edits.p: [0, 0.25, 0.5, 1]           # for each step, but for each record with `swap`
model: {layers: 2}
training: {steps: 2000}
interventions: [slip]               # does the answer follow a mistake that is planted in the trace?
labels:
  test: Unseen chains
  splits.train.edits.p: Rate of errors in training
  splits.train.edits.mode: Error
  splits.train.edits.mode=slip: Local
  splits.train.edits.mode=carry: Carried on
  splits.train.edits.mode=retry: Taken back
  splits.train.edits.mode=swap: Another record's trace
