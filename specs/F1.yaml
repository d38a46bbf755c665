# The published file F1.jsonl: all 456,976 elements.
version: 1
elements: {alphabet: A-Z, length: 4}
transformations:
  F1: {primitive: rot, n: 13}
chain: [F1]
template: cot
