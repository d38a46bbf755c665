# With its overrides. command.sh runs it.
task:
  name: expressions
  operators: 1-2
  modulus: 3
  operations: [+]
splits:
  train:
    task:
      part: [0, 0.8]
    size: 200
  test:
    task:
      part: [0.8, 1]
    size: 8
model: {layers: 1, width: 16, heads: 2, context: 32, positions: rotary}
training: {steps: 600, check_every: 300, evaluate_every: 300, lr: 0.02}
sweep:
  template: [cot, no_cot]
interventions: [slip]
