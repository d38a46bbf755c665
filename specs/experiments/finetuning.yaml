# How many records of an unseen chain restore accuracy? The paper finds 69 enough.
version: 1
seeds: [0, 1, 2]
elements: {part: [0.0, 0.9]}
splits:
  train: {chains: [F2 F2, F1 F2, F2 F1], size: 50000}
  tune: {chain: [F1, F1]}
  test_tuned: {chain: [F1, F1], elements: {part: [0.9, 1.0]}, size: 500}
  test_original: {chains: [F2 F2, F1 F2, F2 F1], elements: {part: [0.9, 1.0]}, size: 500}
sweep:
  splits.tune.size: [1, 4, 16, 69, 256, 1024]
training: {steps: 800}
finetune: {split: tune, steps: 150, lr: 3e-3}
