elements: {alphabet: A-D, length: 2}
transformations: {F1: {n: 1}}
chain: F1 F3
splits:
  train: {}
  test: {size: 8}
model: {layers: 1, width: 16, heads: 2, context: 16}
training: {steps: 300, check_every: 100, lr: 0.02}
