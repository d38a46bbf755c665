seed: 2
size: 8
elements: {alphabet: A-F, length: 2}
transformations: {F1: {n: 1}}
splits:
  train: {task: {name: expressions, operators: 2-3, modulus: 7, part: [0, 0.8]}, edits: {mode: retry, p: 0.3}}
  test: {task: {name: expressions, operators: 2-3, modulus: 7, part: [0.8, 1]}}
  variables: {task: {name: variables, steps: 2-3, plan: true}, edits: {mode: carry, p: 0.3}}
  paths: {task: {name: paths, walk: search}}
  trees: {task: {name: trees, steps: 2}, template: no_cot}
  mixed: {mix: [{weight: 1, chain: F1 F2}, {weight: 1, task: running_total}]}
