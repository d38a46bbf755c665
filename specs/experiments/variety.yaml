# Beyond the paper, which trains on at most three chains. No held-out chain is the identity, and no training chain
# computes the same function as one of them.
version: 1
description: Does training on more chains make a model compose unseen ones, with steps and without?
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
transformations:
  F4: {primitive: rot, n: 3}
  F5: {primitive: swap_ends}
  F6: {primitive: swap_neighbours}
splits:
  train:
    chains: {depth: 2, unlike: held_out, count: 25}     # of the 36 pairs, 25 are unlike the six below
    elements: {part: [0.0, 0.8]}
    size: 50000
  held_out:
    chains: [F1 F2, F2 F3, F3 F4, F4 F5, F5 F6, F6 F1]  # each transformation once at each step
    elements: {part: [0.9, 1.0]}
    size: 600
sweep:
  splits.train.chains.count: [12, 18, 25]               # from 18 on, training has each transformation at each step
  template: [cot, no_cot]
model: {layers: 3, conv: 4}
training: {until: 0.98, steps: 6000, optimizer: muon, lr: 6e-3}
labels:
  held_out: Six held-out chains
  splits.train.chains.count: Training chains
  template: Trained on
  template=cot: Steps, then the answer
  template=no_cot: The answer alone
