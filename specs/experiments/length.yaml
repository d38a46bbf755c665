# Each of the paper's three padding strategies has its own models.
version: 1
description: Does a model that was trained at length 4 handle other lengths? This is Table 3 of the paper.
seeds: [0, 1, 2]
chain: [F1, F2]
size: 500
splits:
  train: {elements: {length: 4, part: [0.0, 0.9]}, size: 50000}
  length_2: {elements: {length: 2}}
  length_3: {elements: {length: 3}}
  length_4: {elements: {length: 4, part: [0.9, 1.0]}}
  length_5: {elements: {length: 5}}
  length_6: {elements: {length: 6}}
sweep:
  training:
    - {padding: none, steps: 600}
    - {padding: context, steps: 600}
    - {padding: group, steps: 6000}   # records start at any position, which takes far longer to learn
model: {context: 32}
labels:
  training: Padding
  training.padding=none, steps=600: To the longest
  training.padding=context, steps=600: To the context
  training.padding=group, steps=6000: Group
