# How far does a model get in arithmetic without writing steps? After Feng et al. (arXiv 2305.15408).
# With steps, it works out one operator at a time, modulo 7:  ( 3 + 5 ) * 2  ->  1 * 2 <answer> 2
version: 1
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
task: {name: expressions, operators: 2-4, operations: [+, "-", "*"], modulus: 7}
splits:
  train: {task: {part: [0.0, 0.8]}, size: 60000}
  test: {task: {part: [0.9, 1.0]}, size: 600}
sweep:
  model.layers: [2, 4]
  recipe:
    steps: {template: cot, training.lr: 8e-3}
    direct: {template: no_cot, training.lr: 3e-3}
    longer: {template: no_cot, training.lr: 3e-3, training.steps: 6000}
training: {steps: 3000}
labels:
  test: Unseen expressions
  recipe: Trained on
  recipe=steps: Steps, then the answer
  recipe=direct: The answer alone
  recipe=longer: The answer alone, twice as long
