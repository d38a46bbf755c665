# Ramesh et al. (arXiv 2311.12997): how many training chains make a model compose, step by step and directly?
# Each of four steps has its own four random tables, which gives 256 chains. A quarter of them are held out.
version: 1
seeds: [0, 1, 2]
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
  train: {chains: {part: [0.0, 0.75]}, elements: {part: [0.0, 0.9]}, size: 7000}
  unseen: {chains: {part: [0.75, 1.0]}, size: 500}
sweep:
  splits.train.chains.count: [8, 16, 32]
  template: [bare, no_cot]
model: {layers: 2, width: 64}
training: {steps: 2000, lr: 5e-3, weight_decay: 0.1}
labels:
  unseen: 64 unseen chains
  splits.train.chains.count: Training chains
  template: Trained on
  template=bare: Steps, then the answer
  template=no_cot: The answer alone
