# After Fan et al. (github.com/truongbuu/looped-tf). One of five things goes through a chain of permutations.
# Every model has a convolution over two tokens. Only the one that writes steps has positions, which it needs.
version: 1
description: >-
  Can a layer that is looped replace written steps? And do more loops at test time take it to deeper chains than it
  was trained on?
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {alphabet: 1-5, length: 1, source: distinct}   # a source may repeat, so short chains get their full share
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
  d: {primitive: substitute, seed: 4}
chains: {of: a b c d, balance: depth}
template: no_cot
splits:
  train: {chains: {depth: 1-8, part: [0.0, 0.8]}, size: 100000}
  test: {chains: {depth: [8, 10, 12, 14, 16], part: [0.9, 1.0], count: 1000}, size: 1000}
model: {layers: 1, conv: 2, positions: none}
training: {steps: 3000, optimizer: muon, lr: 6e-3}
sweep:
  recipe:
    steps: {template: bare, model.positions: learned, training.lr: 8e-3}
    shallow: {training.lr: 8e-3}                        # the control: the looped model's parameters
    deep: {model.layers: 10, training.lr: 2e-3}         # its depth
    looped_4: {model.loops: 6-10, decoding.loops: 4}    # these four test one model
    looped_10: {model.loops: 6-10, decoding.loops: 10}
    looped_16: {model.loops: 6-10, decoding.loops: 16}
    looped_32: {model.loops: 6-10, decoding.loops: 32}
labels:
  test: Unseen chains
  recipe: Model
  recipe=steps: 1 layer, written steps
  recipe=shallow: 1 layer
  recipe=deep: 10 layers
  recipe=looped_4: 1 layer, 4 loops
  recipe=looped_10: 1 layer, 10 loops
  recipe=looped_16: 1 layer, 16 loops
  recipe=looped_32: 1 layer, 32 loops
