elements: {alphabet: A-D, length: 2}
transformations: {F1: {n: 1}}
chains: [F1 F3, F3 F1 F1]
splits:
  train: {}
  test: {size: 8}
model: {layers: 1, width: 16, heads: 2, context: 24}
training: {steps: 400, check_every: 200, lr: 0.02}
stages:
  - {split: train, evaluate_every: 400}
  - {split: train, objective: grpo, steps: 2, lr: 1e-4, batch_size: 4}
decoding: {samples: 2, temperature: 0.1}
interventions: [slip, truncate]
