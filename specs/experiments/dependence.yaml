# A model writes its trace, the trace is changed, and the model goes on from there.
# Without edits, these are two models of the paper's Table 1, as in experiments/task.
version: 1
description: When does a model's answer depend on its trace? After Lanham et al. (arXiv 2307.13702).
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
chain: F1 F1
elements: {part: [0.9, 1.0]}
size: 300
splits:
  train: {elements: {part: [0.0, 0.9]}, size: 50000}
  test: {}
sweep:
  chain: [F1 F1, F1 F2]
  splits.train.edits:
    right: null
    local: {mode: slip, p: 0.2}     # the trace is sometimes wrong, and the answer still right
    carried: {mode: carry, p: 0.2}  # the trace is sometimes wrong, and the answer follows it
training: {steps: 1100}
interventions: [slip, truncate, filler]
labels:
  test: Unseen elements
  splits.train.edits: Training traces
  splits.train.edits=right: Right traces
  splits.train.edits=local: Local errors
  splits.train.edits=carried: Carried errors
