# After Ni et al. (arXiv 2510.15990). A model is taught twelve tables one at a time, and traces of two and three steps
# for six of them. It then practises the other six, with only right or wrong to go by. The test is triples of those.
version: 1
description: Does practice with GRPO on problems of one or two steps help a model on problems of three?
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {alphabet: A-H, length: 1}
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
  d: {primitive: substitute, seed: 4}
  e: {primitive: substitute, seed: 5}
  f: {primitive: substitute, seed: 6}
  g: {primitive: substitute, seed: 7}
  h: {primitive: substitute, seed: 8}
  i: {primitive: substitute, seed: 9}
  j: {primitive: substitute, seed: 10}
  k: {primitive: substitute, seed: 11}
  l: {primitive: substitute, seed: 12}
template: {step: "{after}", separator: " "}
splits:
  train: &taught
    size: 768
    mix:
      - {weight: 1, chains: {depth: 1, of: a b c d e f g h i j k l}}
      - {weight: 3, chains: {depth: 2, of: a b c d e f}}
      - {weight: 4, chains: {depth: 3, of: a b c d e f}}
  practice: {chains: {depth: 2, of: g h i j k l}}
  test: {chains: {depth: 3, of: g h i j k l, part: [0.9, 1.0]}}
model: {layers: 2, conv: 4}
stages:
  - {split: train, steps: 800, lr: 8e-3, weight_decay: 0.3}
  - {split: practice, steps: 200, objective: grpo}
sweep:
  recipe:
    longer: {splits.practice: *taught, stages.1: {split: practice, steps: 800, weight_decay: 0.3}, training.lr: 2e-2}
    one: {splits.practice.chains.depth: 1, training.lr: 3e-3}
    two: {training.lr: 1e-3}
    three: {splits.practice.chains.depth: 3, splits.practice.chains.part: [0.0, 0.8], training.lr: 1e-3}
    shallow: {splits.train.mix.2.weight: 0, splits.train.size: 384, training.lr: 1e-3}
labels:
  test: Unseen triples
  stage=1: First
  stage=2: Second
  recipe: Second stage
  recipe=longer: More of the first
  recipe=one: GRPO on one step
  recipe=two: GRPO on two steps
  recipe=three: GRPO on other triples
  recipe=shallow: GRPO on two, never shown three
