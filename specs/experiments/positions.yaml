# Beyond the paper: train on several lengths, and test between and past them, for each position scheme.
# Rotary positions come with LLaMA, so that variant also differs from GPT-2 in its norms and feed-forward layers.
version: 1
seeds: [0, 1, 2]
chain: [F2]
size: 300
splits:
  train: {elements: {length: [2, 3, 4, 6, 7], part: [0.0, 0.9]}, size: 100000}
  trained_lengths: {elements: {length: [2, 3, 4, 6, 7], part: [0.9, 1.0]}}
  length_5: {elements: {length: 5}}
  length_8: {elements: {length: 8}}
  length_9: {elements: {length: 9}}
sweep:
  model:
    - {positions: learned}
    - {positions: none}
    - {architecture: llama}
training: {steps: 2500}
labels:
  model.positions=learned: GPT-2, learned positions
  model.positions=none: GPT-2, no positions
  model.architecture=llama: LLaMA, rotary positions
