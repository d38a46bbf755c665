# When does the answer depend on the trace? After Lanham et al.
# A model writes its trace, the trace is changed, and the model goes on from there.
# Without edits, these are the four models of the paper's Table 1, as in `task`. Each is tested on its own chains.
version: 1
seeds: [0, 1, 2]
chains: [F1 F1]
elements: {part: [0.9, 1.0]}
size: 500
splits:
  train: {elements: {part: [0.0, 0.9]}, size: 50000}
  test: {}
sweep:
  chains:
    - [F1 F1]
    - [F1 F2]
    - [F2 F2]
    - [F2 F2, F1 F2, F2 F1]
  splits.train.edits:
    - null
    - {mode: slip, p: 0.2}          # the trace is sometimes wrong, and the answer still right
    - {mode: carry, p: 0.2}         # the trace is sometimes wrong, and the answer follows it
training: {steps: 1100}
interventions: [slip, truncate, filler]
labels:
  test: Unseen elements
  chains: Chains
  splits.train.edits: Training traces
  splits.train.edits=null: Right
  "splits.train.edits={mode: slip, p: 0.2}": Local errors
  "splits.train.edits={mode: carry, p: 0.2}": Carried errors
