# Table 2 of the paper: trained on three chains, its models get the first step of the fourth right, and the answer
# wrong. That is an edit distance of 0.133.
version: 1
description: >
  Does a model that was trained on three chains get the first step of the fourth right, and on how many seeds?
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
splits:
  train:
    elements: {part: [0.0, 0.9]}
    size: 50000
  fourth:
    chains: {depth: 2, of: [F1, F2], unlike: train}     # the pair that training lacks
    elements: {part: [0.9, 1.0]}
    size: 500
sweep:
  splits.train.chains:
    F1F1: [F2 F2, F1 F2, F2 F1]                         # named after the chain that is held out
    F2F2: [F1 F1, F1 F2, F2 F1]
  training:
    short: {steps: 1100}                                # as in experiments/task
    long: {steps: 4000, lr: 3e-3}                       # the paper's learning rate
labels:
  fourth: The held-out fourth chain
  training: Training
  splits.train.chains: Held out
