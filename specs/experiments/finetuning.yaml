version: 1
description: How many records of an unseen chain restore a model's accuracy? The paper finds 69 enough.
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {part: [0.0, 0.8]}
splits:
  train: {chains: [F2 F2, F1 F2, F2 F1], size: 50000}
  tune: {chain: [F1, F1]}
  validation: {chain: [F1, F1], elements: {part: [0.8, 0.9]}, size: 200}
  test_tuned: {chain: [F1, F1], elements: {part: [0.9, 1.0]}, size: 500}
  test_original: {chains: [F2 F2, F1 F2, F2 F1], elements: {part: [0.9, 1.0]}, size: 200}
sweep:
  splits.tune.size: [16, 69, 256]
  finetune.lr: [3e-3, 8e-3, 2e-2]
select: finetune.lr                 # each number of records gets the rate that does best on validation
training: {steps: 1100}
finetune: {split: tune, steps: 150, weight_decay: 0.01}
labels:
  splits.tune.size: Records of F1F1
  finetune.lr: Learning rate of fine-tuning
  test_tuned: F1F1
  test_original: The three original chains
