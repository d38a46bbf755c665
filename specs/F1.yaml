version: 1
description: The published file with ROT13, on all 456,976 elements.
elements: {alphabet: A-Z, length: 4}
transformations:
  F1: {primitive: rot, n: 13}
chain: [F1]
template: cot
