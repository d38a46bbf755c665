version: 1
description: One atom through chains of fixed lookup tables, which a model must learn by heart. One test is deeper.
elements: {alphabet: A-H, length: 1}
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
  d: {primitive: substitute, seed: 4}
chains: {depth: 4-12, of: [a, b, c, d], balance: depth, part: [0.9, 1.0]}
template: bare
size: 900
splits:
  train: {chains: {part: [0.0, 0.9]}, size: 50000}
  test: {}
  deeper: {chains: {depth: 13-16}}
