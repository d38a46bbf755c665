# Which errors in the training traces does a model survive?
# After Havrilla and Iyer (arXiv 2402.04004), Ye et al. (2408.16293) and Valmeekam et al. (2505.13775).
# Three atoms go through five lookup tables. Only the training split is edited; the test has unseen chains.
version: 1
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {alphabet: A-F, length: 3}
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
  d: {primitive: substitute, seed: 4}
chains: {depth: 5, of: [a, b, c, d]}
template: {step: "{number} {after}"}    # a retry shifts the later steps, so each says which one it is
splits:
  train: {chains: {part: [0.0, 0.8]}, size: 64000}
  test: {chains: {part: [0.9, 1.0]}, size: 300}
sweep:
  recipe:
    right: {training.lr: 8e-3}
    local: {splits.train.edits: {mode: slip, p: 0.25}, training.lr: 3e-3}
    carried: {splits.train.edits: {mode: carry, p: 0.25}, training.lr: 8e-3}
    retries: {splits.train.edits: {mode: retry, p: 0.25}, training.lr: 8e-3}
    swapped: {splits.train.edits: {mode: swap, p: 1}, training.lr: 8e-3}
model: {layers: 2}
training: {steps: 2000}
decoding: {temperature: 1}              # greedy decoding would hide every error that is not the likeliest token
labels:
  test: Unseen chains
  recipe: Training traces
  recipe=right: Right
  recipe=local: Local errors
  recipe=carried: Carried errors
  recipe=retries: Retries
  recipe=swapped: Another record's
