version: 1
description: Products of permutations of five things.
elements: {alphabet: 1-5, length: 5, positions: ["1", "2", "3", "4", "5"]}    # always the identity
transformations:     # a swap and a rotation generate all 120, so no short cut replaces the steps
  swap: {primitive: permute, order: [1, 0, 2, 3, 4]}
  left: {primitive: shift, n: 1}
  right: {primitive: shift, n: -1}
chains: {depth: 12, of: [swap, left, right]}
template: bare
splits:
  train: {chains: {part: [0.0, 0.9]}, size: 50000}
  test: {chains: {part: [0.9, 1.0]}, size: 500}
