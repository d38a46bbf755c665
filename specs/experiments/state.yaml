# One of five things goes through a chain drawn from six permutations, which generate all 120.
# Each depth has its own models.
version: 1
description: >
  Can a model track a state through a product of permutations without a trace? After Li et al. (arXiv 2402.12875).
seeds: [0, 1, 2, 3, 4]
elements: {alphabet: 1-5, length: 1}
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
  d: {primitive: substitute, seed: 4}
  e: {primitive: substitute, seed: 5}
  f: {primitive: substitute, seed: 6}
splits:
  train: {chains: {of: a b c d e f, part: [0.0, 0.8]}}
  unseen: {chains: {of: a b c d e f, part: [0.9, 1.0], count: null}, size: 300}
sweep:
  chains:
    "4": {depth: 4}
    "12": {depth: 12, count: 5000}
  recipe:
    steps: {template: bare, model.layers: 1, training.lr: 8e-3}
    direct: {template: no_cot, training.lr: 8e-3}
    tuned:                          # what `tune` finds for direct answers at depth 4
      template: no_cot
      model: {width: 64, conv: 4}
      training: {steps: 6000, optimizer: muon, lr: 1.5e-3, weight_decay: 0.1}
training: {steps: 2000, weight_decay: 0.1}
labels:
  unseen: Unseen chains
  chains: Depth
  recipe: Trained on
  recipe=steps: Every state, 1 layer
  recipe=direct: The answer alone, 4 layers
  recipe=tuned: The answer alone, a tuned model
