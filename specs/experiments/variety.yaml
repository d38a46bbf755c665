# Beyond the paper: does training on more chains make a model compose unseen ones, with and without CoT?
# No training chain computes the same function as a test chain.
version: 1
seeds: [0, 1, 2]
transformations:
  F4: {primitive: rot, n: 3}
  F5: {primitive: swap_ends}
  F6: {primitive: swap_neighbours}
chains: {depth: 2}                  # all 36 pairs
elements: {part: [0.9, 1.0]}
size: 600
splits:
  train:
    chains: {part: [0.0, 0.84], unlike: held_out}
    elements: {part: [0.0, 0.9]}
    size: 100000
  held_out:
    chains: {part: [0.84, 1.0]}
sweep:
  splits.train.chains.part.1: [0.2, 0.4, 0.6, 0.84]
  template: [cot, no_cot]
training: {steps: 2000}
