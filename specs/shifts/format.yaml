version: 1
description: Train on clean prompts; test on noisy ones, with a dataset for each amount of noise.
chain: [F1, F2]
elements: {part: [0.9, 1.0]}
size: 2000
splits:
  train: {elements: {part: [0.0, 0.9]}, size: 50000, noise: null}
  test_insert: {noise: {mode: insert}}          # <unk> before a token
  test_delete: {noise: {mode: delete}}
  test_modify: {noise: {mode: modify}}          # <unk> in place of a token
  test_hybrid: {noise: {mode: hybrid}}          # one of the three, evenly
  test_element: {noise: {domain: element}}      # or transformation, or instruction; the default is all
sweep:
  noise.p: [0.05, 0.1, 0.3]
