# Does the paper's dropout settle the case that experiments/fourth_chain leaves to the seed, F2F2 held out?
# Dropout runs through PyTorch, and so takes far longer.
version: 1
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
splits:
  train:
    chains: [F1 F1, F1 F2, F2 F1]
    elements: {part: [0.0, 0.9]}
    size: 50000
  fourth:
    chain: [F2, F2]
    elements: {part: [0.9, 1.0]}
    size: 500
model: {dropout: 0.1}
training: {steps: 1100}
labels:
  fourth: The held-out fourth chain
