# Can a model reach longer inputs by labelling them itself? After Lee et al.
# A model without positions is taught to reverse up to 8 atoms. Each round then trains it on inputs one atom longer.
version: 1
seeds: [0, 1, 2]
chain: [F3]
splits:
  train: {elements: {length: 2-8, part: [0.0, 0.9]}, size: 100000}
  longer: {elements: {part: [0.0, 0.9]}, size: 6000}
  test: {elements: {length: 7-20, part: [0.9, 1.0]}, size: 700}
model: {positions: none}
stages:
  - {split: train, objective: supervised, steps: 4000}
  - split: longer
    steps: 600
    lr: 5e-3
    sweep: {elements.length: [6-9, 7-10, 8-11, 9-12, 10-13, 11-14, 12-15, 13-16]}
sweep:
  training:
    - {objective: self_label, keep: always}
    - {objective: self_label, keep: vote, samples: 3}
    - {objective: supervised}       # the ceiling: the same rounds with true labels
labels:
  test: Unseen elements
  training: Labels for the longer inputs
  "training={objective: self_label, keep: always}": Its own
  "training={objective: self_label, keep: vote, samples: 3}": Its own, by vote
  "training={objective: supervised}": "True"
