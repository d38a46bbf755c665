# After Tsilivis et al. (arXiv 2510.11495). The task is the parity of 12 bits. A few training records have the running
# parity as their trace. The others have the same kind of prompt, and only the word "guess" before their right answer.
version: 1
description: Does GRPO bring out traces that were rare in training? It rewards only the answer.
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {alphabet: 0-1, length: 1, atoms: [0]}
transformations:
  "0": {primitive: rot, n: 0}
  "1": {primitive: rot, n: 1}
chains: {depth: 12, of: ["0", "1"]}
template: {step: "{after}", separator: " ", last: "{after}"}
splits:
  train:
    chains: {part: [0.0, 0.8]}
    size: 3000
    mix: [{weight: 10}, {weight: 100, template: {step: "", separator: " ", last: guess}}]
  test: {chains: {part: [0.9, 1.0]}, size: 200}
model: {layers: 1, conv: 4}
stages:
  - {steps: 1500, lr: 8e-3, optimizer: muon}
  - {}
sweep:
  splits.train.mix.0.weight: [0, 2, 10]
  recipe:
    grpo: {stages.1: {objective: grpo, steps: 50, check_every: 5}, training.lr: 1e-3}
    longer: {stages.1: {steps: 1500, optimizer: muon}, training.lr: 8e-3}
metrics: [steps_right]
labels:
  test: Unseen strings
  splits.train.mix.0.weight: Traces for every 100 bare answers
  stage=1: First
  stage=2: Second
  recipe: Second stage
  recipe=grpo: GRPO
  recipe=longer: More of the first
  metrics.steps_right: True steps written
