# One atom goes through eight lookups. Each stage leaves out one more step, from the left, until only the answer remains.
# Probes then look for the steps inside the model.
version: 1
description: Can a model that was taught with a trace learn to do without it? After Deng et al. (arXiv 2405.14838).
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {alphabet: A-E, length: 1}
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
chains: {depth: 8, of: [a, b, c]}
template: bare
splits:
  train: {chains: {part: [0.0, 0.8]}, edits: {mode: skip, first: 0}}
  test: {chains: {part: [0.9, 1.0], count: 60}, template: no_cot}     # the prompt of the last stage
stages:
  - {split: train}
sweep:
  recipe:
    staged: {stages.0.sweep: {edits.first: 0-7}, training.steps: 1500, training.lr: 1e-3}
    direct: {stages.0.sweep: {edits.first: [7]}, training.steps: 12000, training.lr: 5e-4}
    tuned:                          # what `tune` finds for training without a trace
      stages.0.sweep: {edits.first: [7]}
      model: {width: 64, conv: 4, init: 0.1414}
      training: {until: 0.98, steps: 12000, optimizer: muon, lr: 1.5e-3}
probes: [steps]
labels:
  test: Unseen chains, without a trace
  recipe: Training
  recipe=staged: Trace removed in stages
  recipe=direct: No trace from the start
  recipe=tuned: No trace, a tuned model
