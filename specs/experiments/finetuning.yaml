# How many records of an unseen chain restore accuracy? The paper finds 69 enough.
# The two first trainings are the first and the last recipe of experiments/fourth_chain.
version: 1
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {part: [0.0, 0.9]}
splits:
  train: {chains: [F2 F2, F1 F2, F2 F1], size: 50000}
  tune: {chain: [F1, F1]}
  test_tuned: {chain: [F1, F1], elements: {part: [0.9, 1.0]}, size: 500}
  test_original: {chains: [F2 F2, F1 F2, F2 F1], elements: {part: [0.9, 1.0]}, size: 200}
sweep:
  splits.tune.size: [4, 16, 69, 256]
  training:
    - {steps: 1100}
    - {steps: 4000, lr: 3e-3, weight_decay: 1}
  finetune.lr: [3e-3, 8e-3]
finetune: {split: tune, steps: 150, weight_decay: 0.01}
labels:
  splits.tune.size: Records of F1F1
  training: First training
  finetune.lr: Rate of tuning
  test_tuned: F1F1
  test_original: The three original chains
  training.steps=1100: Short
  training.steps=4000, lr=3e-3, weight_decay=1: Long, decay 1
