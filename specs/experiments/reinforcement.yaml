# Does reinforcement teach a model to compose what it knows? After Yuan et al. and Yue et al.
# It is taught eight tables and a few pairs of them, and then practises other pairs with only right or wrong to go by.
version: 1
seeds: [0, 1, 2, 3, 4, 5]
elements: {alphabet: A-H, length: 3}
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
  d: {primitive: substitute, seed: 4}
  e: {primitive: substitute, seed: 5}
  f: {primitive: substitute, seed: 6}
  g: {primitive: substitute, seed: 7}
  h: {primitive: substitute, seed: 8}
chains: {depth: 2, of: [a, b, c, d, e, f, g, h]}
template: named
splits:
  train:
    mix:
      - {weight: 1, chains: {depth: 1, of: [a, b, c, d, e, f, g, h]}}
      - {weight: 1, chains: {depth: 2, of: [a, b, c, d, e, f, g, h], part: [0.0, 0.2]}}
    size: 8000
  practice: {chains: {part: [0.2, 0.75]}, size: 9600}
  unseen_pairs: {chains: {part: [0.75, 1.0]}, size: 256}
  triples: {chains: {depth: 3}, size: 64}
model: {layers: 2}
training: {split: practice}
stages:
  - {split: train, steps: 1500}
  - {}                              # the sweep sets this stage
sweep:
  stages.1:                         # either way, 8 samples for each of the 9,600 prompts
    - {objective: grpo, steps: 300, lr: 1e-3}
    - {objective: self_label, keep: right, steps: 600, lr: 3e-3}
decoding: {samples: 32, temperature: 1}
labels:
  stage=1: Before practice
  stages.1: Practice
  "stages.1={objective: grpo, steps: 300, lr: 1e-3}": GRPO
  "stages.1={objective: self_label, keep: right, steps: 600, lr: 3e-3}": Rejection fine-tuning
