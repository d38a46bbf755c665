# The published file F1F2.jsonl: all 456,976 elements.
version: 1
elements: {alphabet: A-Z, length: 4}
transformations:
  F1: {primitive: rot, n: 13}
  F2: {primitive: shift, n: 1}
chain: [F1, F2]
template: cot
