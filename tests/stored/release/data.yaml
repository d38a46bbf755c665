seed: 5
elements: {alphabet: A-F, length: 3}
transformations: {F1: {n: 2}}
chains: {depth: [1, 2], of: [F1, F2]}
splits:
  train: {elements: {part: [0, 0.8]}, size: 24}
  test: {elements: {part: [0.8, 1]}, size: 9, template: bare}
