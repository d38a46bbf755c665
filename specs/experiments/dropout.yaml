# In experiments/fourth_chain, it depends on the seed whether a model gets the first step of a held-out F2F2 right.
# A right first step with a wrong answer is an edit distance of 0.133. Dropout runs through PyTorch, which is slower.
version: 1
description: Does the paper's dropout make every seed get the first step of an unseen chain right, or its answer?
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
splits:
  train:
    chains: [F1 F1, F1 F2, F2 F1]
    elements: {part: [0.0, 0.8]}
    size: 50000
  fourth:
    chain: [F2, F2]
    elements: {part: [0.9, 1.0]}
    size: 500
sweep:
  model.dropout: [0, 0.1]     # a seed gives both the same first weights, and the same order of records
training: {steps: 1500}
labels:
  fourth: The held-out fourth chain
  model.dropout: Dropout
