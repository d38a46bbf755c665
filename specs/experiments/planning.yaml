# What teaches a model to find its first step? After Ye et al. (arXiv 2407.20311 and 2408.16293).
# Variables are defined modulo 5, and the question needs some of them:  c = b + 1 ; d = 2 ; b = 3 ; c ?
version: 1
seeds: [0, 1, 2, 3, 4]
task: {name: variables, steps: 3, distractors: 2, order: shuffled, operations: [+], modulus: 5, names: 8}
splits:
  train: {task: {part: [0.0, 0.8]}, size: 60000}
  test: {task: {part: [0.9, 1.0]}, size: 400}
sweep:
  recipe:
    ordered: {task.order: forward, task.distractors: 0, training.lr: 3e-3}
    shuffled: {task.distractors: 0, training.lr: 3e-3}
    distracted: {training.lr: 3e-3}
    longer: {training.lr: 3e-3, training.steps: 6000}
    retries: {splits.train.edits: {mode: retry, p: 0.5}, training.lr: 8e-3}   # names a variable too early, and takes it back
    plan: {task.plan: true, training.lr: 8e-3}                                # first lists the needed names, from the question back
model: {layers: 3}
training: {steps: 3000}
labels:
  test: Unseen problems
  recipe=ordered: In order
  recipe=shuffled: Shuffled
  recipe=distracted: With distractors
  recipe=longer: The same, twice as long
  recipe=retries: Distractors and retries
  recipe=plan: Distractors and a plan
