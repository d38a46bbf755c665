# Each of four steps has its own four random tables, which gives 256 chains. A tenth of them are the test.
version: 1
description: >
  How many training chains make a model compose unseen ones, with steps and without? After Ramesh et al. (arXiv
  2311.12997).
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {alphabet: 0-9, length: 3, part: [0.9, 1.0]}
transformations:
  a1: {primitive: substitute, seed: 11}
  a2: {primitive: substitute, seed: 12}
  a3: {primitive: substitute, seed: 13}
  a4: {primitive: substitute, seed: 14}
  b1: {primitive: substitute, seed: 21}
  b2: {primitive: substitute, seed: 22}
  b3: {primitive: substitute, seed: 23}
  b4: {primitive: substitute, seed: 24}
  c1: {primitive: substitute, seed: 31}
  c2: {primitive: substitute, seed: 32}
  c3: {primitive: substitute, seed: 33}
  c4: {primitive: substitute, seed: 34}
  d1: {primitive: substitute, seed: 41}
  d2: {primitive: substitute, seed: 42}
  d3: {primitive: substitute, seed: 43}
  d4: {primitive: substitute, seed: 44}
chains: {steps: [a1 a2 a3 a4, b1 b2 b3 b4, c1 c2 c3 c4, d1 d2 d3 d4]}
splits:
  train: {chains: {part: [0.0, 0.8]}, elements: {part: [0.0, 0.8]}, size: 6000}
  unseen: {chains: {part: [0.9, 1.0]}, size: 500}
sweep:
  splits.train.chains.count: [8, 16, 32]
  recipe:
    steps: {template: bare, training.lr: 2e-2}
    direct: {template: no_cot, training.lr: 8e-3}
    longer: {template: no_cot, training.lr: 8e-3, training.steps: 6000}
model: {layers: 2}
training: {steps: 2000, weight_decay: 0.1}
labels:
  unseen: Unseen chains
  splits.train.chains.count: Training chains
  recipe: Trained on
  recipe=steps: Steps, then the answer
  recipe=direct: The answer alone
  recipe=longer: The answer alone, three times as long
