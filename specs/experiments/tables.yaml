# Five atoms have 120 tables. Twelve of them are the test.
version: 1
description: >
  How many tables does it take before a model reads the one in its prompt, and does not recall one from training?
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {alphabet: A-E, length: 5}
transformations:
  T: {primitive: substitute}
definitions:
  T: {show: table}                  # each record draws a table, and shows it in its prompt
chain: [T]
splits:
  train: {definitions: {T: {part: [0.0, 0.8]}}, size: 12000}
  unseen: {definitions: {T: {part: [0.9, 1.0]}}, size: 500}
sweep:
  splits.train.definitions.T.count: [4, 16, 64]
model: {layers: 2}
training: {steps: 3000, lr: 1e-3, weight_decay: 0.1}
labels:
  unseen: Unseen tables
  splits.train.definitions.T.count: Tables in training
