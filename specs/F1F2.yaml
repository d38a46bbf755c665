version: 1
description: The published file with ROT13 and then a shift, on all 456,976 elements.
elements: {alphabet: A-Z, length: 4}
transformations:
  F1: {primitive: rot, n: 13}
  F2: {primitive: shift, n: 1}
chain: [F1, F2]
template: cot
