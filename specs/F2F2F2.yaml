# The published file F2F2F2.jsonl: all 456,976 elements.
version: 1
elements: {alphabet: A-Z, length: 4}
transformations:
  F2: {primitive: shift, n: 1}
chain: [F2, F2, F2]
template: cot
