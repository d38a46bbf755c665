# After Havrilla and Iyer (arXiv 2402.04004), Ye et al. (2408.16293) and Valmeekam et al. (2505.13775).
# One atom goes through eight lookup tables, which these models cannot do without steps. Only training is edited.
version: 1
description: Which errors in the training traces does a model survive, when it decodes greedily and when it samples?
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {alphabet: A-E, length: 1}
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
  d: {primitive: substitute, seed: 4}
chains: {depth: 8, of: [a, b, c, d]}
# A retry shifts the later steps, so each says which one it is.
template: {step: "{number} {applied} {after}", separator: " ", last: "{number} {applied}"}
splits:
  train: {chains: {part: [0.0, 0.8]}, size: 64000}    # each record once, so that no error is learned by heart
  test: {chains: {part: [0.9, 1.0]}, size: 500}
sweep:
  recipe:
    right: {splits.train.edits: null}
    local: {splits.train.edits: {mode: slip, p: 0.2}}
    carried: {splits.train.edits: {mode: carry, p: 0.2}}
    retries: {splits.train.edits: {mode: retry, p: 0.2}}
    swapped: {splits.train.edits: {mode: swap, p: 1}}
    direct: {template: no_cot}
  decoding.temperature: [0, 1]      # one model, tested twice. Sampling, it makes errors as its traces did
model: {layers: 2, conv: 4}
training: {steps: 2000, optimizer: muon, lr: 6e-3}
labels:
  test: Unseen chains
  recipe: Training traces
  recipe=right: Right
  recipe=local: Local errors
  recipe=carried: Carried errors
  recipe=retries: Retries
  recipe=swapped: Another record's
  recipe=direct: No trace
