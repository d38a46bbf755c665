version: 1
description: The published file with three shifts, on all 456,976 elements.
elements: {alphabet: A-Z, length: 4}
transformations:
  F2: {primitive: shift, n: 1}
chain: [F2, F2, F2]
template: cot
