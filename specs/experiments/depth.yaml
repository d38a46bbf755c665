# Train at depth 2, with a growing weight of another depth at a fixed size, and test at depths 1 to 3.
version: 1
description: Does a model of depth 2 handle depths 1 and 3, and how much of another depth must training have for that?
seeds: [0, 1, 2]
elements: {part: [0.9, 1.0]}
size: 500
splits:
  train:
    elements: {part: [0.0, 0.9]}
    size: 20000
    mix:
      - {weight: 1, chain: [F2, F2]}
      - {weight: 0, chain: [F2]}    # the sweep sets this weight and this chain
  depth_1: {chain: [F2]}
  depth_2: {chain: [F2, F2]}
  depth_3: {chain: [F2, F2, F2]}
sweep:
  splits.train.mix.1.weight: [0, 0.01, 0.1, 0.3]
  splits.train.mix.1.chain: [F2, F2 F2 F2]
training: {steps: 600}
labels:
  splits.train.mix.1.weight: Weight of the other depth
  splits.train.mix.1.chain: Added to training
  splits.train.mix.1.chain=F2: Depth 1
  splits.train.mix.1.chain=F2 F2 F2: Depth 3
