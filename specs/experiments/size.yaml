# Widths of 32, 64 and 128 have about 60, 220 and 830 thousand parameters.
version: 1
description: Does a larger model compose an unseen chain?
seeds: [0, 1, 2]
elements: {part: [0.9, 1.0]}
size: 500
chains: [F2 F2, F1 F2, F2 F1]
splits:
  train: {elements: {part: [0.0, 0.9]}, size: 50000}
  test_id: {}
  test_cmp: {chain: [F1, F1]}
  test_ood: {chain: [F3, F3]}
sweep:
  model.width: [32, 64, 128]
training: {steps: 800, lr: 4e-3}
