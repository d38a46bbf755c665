# After Ye et al. (arXiv 2408.16293). Variables are defined modulo 5 in any order, and one of them is not needed:
#   c = b - h ; h = 3 ; b = 2 ; a = 1 ; c ?  ->  b = 2 <think> h = 3 <think> c = 4 <answer> 4
# A retry names a variable whose turn has not come, and takes it back:  b = 2 <think> c <back> h = 3 ...
version: 1
description: >-
  Do traces that take back a premature step teach a model to solve deeper problems than it was trained on? Each model
  first learns from right traces, and then trains on for the same number of steps, with retries or without.
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
task: {name: variables, distractors: 1, operations: [+, "-"], modulus: 5, names: 8}
splits:
  train: {task: {steps: 1-4, distractors: 0-1, part: [0.0, 0.8]}, size: 40000}   # the easy ones get learning started
  further: {task: {steps: 1-4, distractors: 0-1, part: [0.0, 0.8]}, size: 40000}
  trained: {task: {steps: 3-4, part: [0.9, 1.0]}, size: 400}
  deeper: {task: {steps: 5-6, part: [0.9, 1.0]}, size: 400}
sweep:
  recipe:
    plain: {splits.further.edits: null}
    retries: {splits.further.edits: {mode: retry, p: 0.2}}   # at 0.5, greedy outputs make false starts on purpose
model: {layers: 3, conv: 4, positions: none}                 # with rotary positions, nothing carries over to 5 steps
training: {optimizer: muon, lr: 6e-3}
stages:
  - {until: 0.85, steps: 8000}   # both recipes share this model
  - {split: further, steps: 2000}
labels:
  trained: Trained depths
  deeper: Deeper problems
  by_tag.steps: Variables that the question needs
  stage=1: First training
  stage=2: Further training
  recipe: Trained further on
  recipe=plain: Right traces
  recipe=retries: Traces with retries
