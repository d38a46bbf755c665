version: 1
description: The published file with a shift and then ROT13, on all 456,976 elements.
elements: {alphabet: A-Z, length: 4}
transformations:
  F1: {primitive: rot, n: 13}
  F2: {primitive: shift, n: 1}
chain: [F2, F1]
template: cot
