task: {name: expressions, operators: 2}
size: 4
splits:
  train: {elements: {part: [0, 0.9]}}
  test: {elements: {part: [0.9, 1]}}
