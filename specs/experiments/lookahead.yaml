# After Bachmann and Nagarajan (arXiv 2403.06963). Two arms of three edges leave a centre. The prompt has the edges in
# any order, and asks for the path to one end:  b g , j f , e a , a c , j e , f b ; j g ?  ->  j f b g
# A model that picks an arm by chance, and follows it, is right half of the time.
version: 1
description: >-
  Does next-token training teach a model a first move that only the goal decides? Models learn the path alone, or
  first walk back from the goal.
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
task: {name: paths, arms: 2, length: 3, names: 10}
splits:
  train: {task: {part: [0.0, 0.8]}, size: 40000}
  test: {task: {part: [0.9, 1.0]}, size: 400}
sweep:
  recipe:
    forward: {template: no_cot, training.lr: 6e-3}   # fails the control, which is the finding
    tuned: {template: no_cot, model.width: 64, model.positions: rotary, training.lr: 4e-3, training.steps: 16000}
    backward: {task.walk: backward, training.lr: 6e-3}
model: {layers: 2, conv: 4}
training: {optimizer: muon, until: 0.98, steps: 4000}
metrics: [first_move]   # where this equals the accuracy, every wrong path went wrong at its first move
labels:
  test: Unseen graphs
  metrics.first_move: First move right
  recipe: Trained on
  recipe=forward: The path alone
  recipe=tuned: The path alone, wider and for longer
  recipe=backward: A walk back from the goal, then the path
