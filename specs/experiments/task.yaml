version: 1
description: >
  Does a model that was trained on some chains of depth 2 handle the others? These are Tables 1 and 2 of the paper.
seeds: [0, 1, 2]
elements: {part: [0.9, 1.0]}        # every test is on held-out elements
size: 1000
splits:
  train:
    elements: {part: [0.0, 0.9]}
    size: 50000
  F1F1: {chain: [F1, F1]}
  F1F2: {chain: [F1, F2]}
  F2F1: {chain: [F2, F1]}
  F2F2: {chain: [F2, F2]}
sweep:
  splits.train.chains:
    - [F1 F1]                       # Table 1, ID
    - [F2 F2, F1 F2, F2 F1]         # Table 1, CMP; Table 2, tested on F1F1
    - [F1 F2]                       # Table 1, POOD; Table 2, tested on F2F1
    - [F2 F2]                       # Table 1, OOD
    - [F1 F1, F1 F2, F2 F1]         # Table 2, tested on F2F2
    - [F2 F1]                       # Table 2, tested on F1F2
training: {steps: 1100}
