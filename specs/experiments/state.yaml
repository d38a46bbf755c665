# Li et al. (arXiv 2402.12875): can a model track a state through a product of permutations without CoT?
# One of five things goes through a chain drawn from six permutations, which generate all 120.
# Each depth has its own models.
version: 1
seeds: [0, 1, 2]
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
  unseen: {chains: {of: a b c d e f, part: [0.8, 1.0], count: null}, size: 200}
sweep:
  chains: [{depth: 3}, {depth: 4}, {depth: 12, count: 5000}]
  template: [bare, no_cot]
  model.layers: [1, 4]
training: {steps: 2000, lr: 5e-3, weight_decay: 0.1}
labels:
  unseen: Unseen chains
  template: Trained on
  template=bare: Every state
  template=no_cot: The answer alone
  chains: Depth
  chains.depth=3: Depth 3
  chains.depth=4: Depth 4
  chains.depth=12, count=5000: Depth 12
  model.layers=1: 1 layer
  model.layers=4: 4 layers
