# After Lee et al. (arXiv 2502.01612). A model without positions is taught to reverse up to 8 atoms.
# Six rounds then each train it on inputs one atom longer.
version: 1
description: Can a model reach longer inputs by labelling them itself, one atom at a time?
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
chain: [F3]
splits:
  train: {elements: {length: 1-8, part: [0.0, 0.8]}, size: 60000}
  rounds: {elements: {length: 1-8, part: [0.0, 0.8]}, size: 4000}
  test: {elements: {length: [8, 10, 12, 14, 16, 18, 20], part: [0.9, 1.0]}, size: 700}
model: {layers: 2, conv: 4, positions: none}
training: {optimizer: muon}
stages:
  - {split: train, steps: 2000, lr: 6e-3}
  - split: rounds
    steps: 400
    sweep: {elements.length: 9-14}
    rehearse: {records: 0.25, labels: 0.25}   # half of each batch is true records, and earlier labels as they were
sweep:
  recipe:
    own:                                      # a label is kept if three of four samples agree on it
      stages.1.objective: self_label
      stages.1.keep: vote
      stages.1.samples: 4
      stages.1.temperature: 1.5               # which makes the vote stricter
      training.lr: 2e-2
    told:                                     # the ceiling: the same rounds, with true labels
      stages.1.rehearse: {records: 0.5}
      training.lr: 8e-3
    longer:                                   # the control: as many steps, on the first lengths
      stages.1: {split: rounds, steps: 2400}
      splits.rounds.size: 60000
      training.lr: 2e-2
labels:
  test: Unseen elements
  recipe: Then trained on
  recipe=own: Longer inputs, its own labels
  recipe=told: Longer inputs, true labels
  recipe=longer: The first lengths
