# The three models differ in nothing else, and a seed gives them the same first weights.
version: 1
description: Which position encoding carries over to longer elements, and which to deeper chains?
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {alphabet: A-J, length: 2-5, part: [0.9, 1.0]}
chains: {depth: 1-3, of: [F1, F2], balance: depth}
template: cot
size: 300
splits:
  train: {elements: {part: [0.0, 0.8]}, size: 20000}
  trained: {}
  longer: {elements: {length: 6}}
  deeper: {chains: {depth: 4}}
sweep:
  recipe:
    learned: {model.positions: learned, training.lr: 4e-3}
    rotary: {model.positions: rotary, training.lr: 4e-3}
    none: {model.positions: none, training.lr: 4e-3}
model: {layers: 4}
training: {steps: 4000}
labels:
  trained: As in training
  longer: One atom longer
  deeper: One step deeper
  recipe: Positions
