version: 1
description: >
  Does one tiny model, trained in under a minute, apply what it saw to new elements and to a new transformation?
splits:
  train:
    chain: [F1, F2]
    elements: {part: [0.0, 0.9]}
    size: 50000
  test_id:                          # the training chain, on elements that training never had as inputs
    chain: [F1, F2]
    elements: {part: [0.9, 1.0]}
    size: 1000
  test_ood:                         # F3, which reverses, is absent from training
    chain: [F3, F3]
    elements: {part: [0.9, 1.0]}
    size: 1000
training: {steps: 600}
