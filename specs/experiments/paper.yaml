# Two CPU cores would take hours for each model.
# The one departure is that 1% of the elements are held out, so that no test record is a training record.
version: 1
description: Does a model handle an unseen chain, under the paper's full recipe? This is its Table 1, and needs a GPU.
seeds: [0, 1, 2]
splits:
  train:
    elements: {part: [0.0, 0.99]}
  F1F1:
    chain: [F1, F1]
    elements: {part: [0.99, 1.0]}
sweep:
  splits.train.chains:
    - [F1 F1]                       # ID
    - [F2 F2, F1 F2, F2 F1]         # CMP
    - [F1 F2]                       # POOD in the paper
    - [F2 F2]                       # OOD
model: {architecture: gpt2, layers: 4, width: 32, heads: 4, context: 256, tokenizer: bpe, dropout: 0.1, init: 0.02}
training:
  epochs: 10
  batch_size: 1024
  optimizer: adamw
  lr: 3e-3
  schedule: cosine
  warmup: 0.1
  weight_decay: 0.01
  clip: 1.0
  loss: all
