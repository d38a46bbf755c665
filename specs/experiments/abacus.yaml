# The paper's chain and trace, with the abacus positions of McLeish et al. (arXiv 2405.17399).
# The paper trains on one length, so that is a factor too. Models of one seed start from the same weights.
version: 1
description: >-
  The paper's models fail on every length that they were not trained on. Does that failure survive positions that
  count the atoms of each element, a convolution, or training on several lengths?
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
chain: [F1, F2]
splits:
  train: {elements: {part: [0.0, 0.8]}, size: 60000}
  test: {elements: {length: [3, 4, 5, 8, 9, 10, 12, 16], part: [0.9, 1.0]}, size: 800}
model: {layers: 2}
training: {optimizer: muon, lr: 6e-3}
sweep:
  recipe:
    one: {splits.train.elements.length: 4, training.steps: 1000}
    several: {splits.train.elements.length: 3-8, training.steps: 2000}
  model.positions: [learned, abacus]   # learned positions are the control
  model.conv: [0, 4]
labels:
  test: Unseen elements
  recipe: Trained on
  recipe=one: Length 4
  recipe=several: Lengths 3 to 8
  model.positions: Positions
  model.conv: Convolution
  model.conv=0: No convolution
  model.conv=4: Convolution over 4 tokens
