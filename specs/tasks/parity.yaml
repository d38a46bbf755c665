version: 1
description: The parity of 13 bits. Each bit flips the state or leaves it, so the trace is the running parity.
elements: {alphabet: 0-1, length: 1}
transformations:
  "0": {primitive: rot, n: 0}
  "1": {primitive: rot, n: 1}
chains: {depth: 13, of: ["0", "1"]}           # all 8,192 strings of bits
template: bare
splits:
  train: {chains: {part: [0.0, 0.9]}}
  test: {chains: {part: [0.9, 1.0]}, size: 500}
