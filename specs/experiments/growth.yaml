# Can a model reach longer inputs by labelling them itself? After Lee et al. (arXiv 2502.01612).
# A model without positions is taught to reverse up to 6 atoms. Each round then trains it on inputs one atom longer.
version: 1
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
chain: [F3]
splits:
  train: {elements: {length: 2-6, part: [0.0, 0.8]}, size: 80000}
  rounds: {elements: {length: 6, part: [0.0, 0.8]}, size: 2000}
  test: {elements: {length: [6, 8, 10, 12, 14], part: [0.9, 1.0]}, size: 500}
model: {layers: 3, positions: none}
stages:
  - {split: train, steps: 3000, lr: 8e-3}
  - split: rounds
    steps: 300
    sweep: {elements.length: 7-12}
    rehearse: {records: 0.25, labels: 0.25}   # half of each batch is true records, and earlier labels as they were
sweep:
  recipe:
    own: {stages.1.objective: self_label, stages.1.keep: vote, stages.1.samples: 3, training.lr: 8e-3}
    told: {stages.1.rehearse: {records: 0.5}, training.lr: 2e-2}          # the ceiling: the same rounds, true labels
    longer: {stages.1: {split: train, steps: 1800}, training.lr: 8e-3}    # as many steps, on the first lengths
labels:
  test: Unseen elements
  recipe: Then trained on
  recipe=own: Longer inputs, its own labels
  recipe=told: Longer inputs, true labels
  recipe=longer: The first lengths
