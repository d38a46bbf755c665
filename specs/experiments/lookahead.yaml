# Can a model choose a first step that only the goal decides? After Bachmann and Nagarajan (arXiv 2403.06963).
# Two arms of three edges leave a centre. The prompt has the edges in any order, and asks for the path to one end.
# A model that picks an arm by chance, and follows it, is right half of the time.
version: 1
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
task: {name: paths, arms: 2, length: 3, names: 10}
splits:
  train: {task: {part: [0.0, 0.8]}, size: 60000}
  test: {task: {part: [0.9, 1.0]}, size: 400}
sweep:
  recipe:
    forward: {template: no_cot, training.lr: 4e-3}
    longer: {template: no_cot, training.lr: 4e-3, training.steps: 8000}
    backward: {task.walk: backward, training.lr: 4e-3}
    search: {task.walk: search, training.lr: 4e-3}
model: {layers: 2}
training: {steps: 4000, weight_decay: 0.3, loss: all}   # without these two, few models learn to follow an edge back
labels:
  test: Unseen graphs
  recipe: Trained on
  recipe=forward: The path alone
  recipe=longer: The path alone, twice as long
  recipe=backward: A walk back from the goal, then the path
  recipe=search: A search from the centre, then the path
