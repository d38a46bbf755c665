# One model for each seed, sampled at the paper's temperatures.
version: 1
description: Does the temperature of sampling change what a model gets right?
seeds: [0, 1, 2]
elements: {part: [0.9, 1.0]}
size: 500
chains: [F2 F2, F1 F2, F2 F1]
splits:
  train: {elements: {part: [0.0, 0.9]}, size: 50000}
  test_id: {}
  test_cmp: {chain: [F1, F1]}
sweep:
  decoding.temperature: [1e-5, 0.01, 0.1, 1, 5, 10]
training: {steps: 800}
labels:
  test_id: The training chains
  test_cmp: An unseen chain
