# After Feng et al. (arXiv 2305.15408). With steps, a model works out one operator at a time, modulo 7:
#   ( 3 + 5 ) * 2  ->  1 * 2 <answer> 2
# Such traces show and solve smaller expressions. So the test has the most operators, which no trace can give away.
version: 1
description: >-
  Does a small model need written steps to work out an arithmetic expression? The same model is trained with steps and
  without, on one to four operators, and tested on unseen expressions with four.
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
task: {name: expressions, operations: [+, "-", "*"], modulus: 7}
splits:
  train: {task: {operators: 1-4, part: [0.0, 0.8]}, size: 40000}
  test: {task: {operators: 4, part: [0.9, 1.0]}, size: 400}
  single: {task: {operators: 1, part: [0.0, 0.8]}, size: 200}   # training's own: did the model learn the arithmetic?
sweep:
  recipe:
    steps: {template: cot, training.lr: 6e-3}
    direct: {template: no_cot, training.lr: 2e-3}   # fails the control, which is the finding
    tuned: {template: no_cot, training.lr: 2e-3, training.steps: 64000}
model: {layers: 2, conv: 4, positions: rotary}      # with learned positions, it miscomputes deep inside brackets
training: {optimizer: muon, until: 0.97, steps: 7000}
labels:
  test: Unseen expressions with four operators
  single: Single operations from training
  recipe: Trained on
  recipe=steps: Steps, then the answer
  recipe=direct: The answer alone
  recipe=tuned: The answer alone, nine times as long
