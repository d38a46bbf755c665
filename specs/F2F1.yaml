# The published file F2F1.jsonl: all 456,976 elements.
version: 1
elements: {alphabet: A-Z, length: 4}
transformations:
  F1: {primitive: rot, n: 13}
  F2: {primitive: shift, n: 1}
chain: [F2, F1]
template: cot
