# Can a model that was taught with a trace learn to do without it? After Deng et al.
# One atom goes through eight lookups. Each stage leaves out one more step, from the left, until only the answer remains.
version: 1
seeds: [0, 1, 2]
elements: {alphabet: A-E, length: 1}
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
chains: {depth: 8, of: [a, b, c]}
template: bare
splits:
  train: {chains: {part: [0.0, 0.9]}, edits: {mode: skip, first: 0}}
  with_trace: {chains: {part: [0.9, 1.0], count: 60}}
  no_trace: {chains: {part: [0.9, 1.0], count: 60}, template: no_cot}    # the prompt of the last stage
training: {steps: 1500, lr: 4e-3, evaluate_every: 750}
stages:
  - {split: train}
sweep:
  stages.0:
    - {sweep: {edits.first: 0-7}}
    - {sweep: {edits.first: [7]}, steps: 12000}     # no trace from the start, for as many steps
labels:
  with_trace: Unseen chains, asked for a trace
  no_trace: Unseen chains, asked for the answer
  stages.0: Training
  "stages.0={sweep: {edits.first: 0-7}}": Trace removed in stages
  "stages.0={sweep: {edits.first: [7]}, steps: 12000}": Direct
