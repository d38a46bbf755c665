version: 1
description: Does a model apply its training chain to new elements, to new orders of seen atoms, and to new atoms?
seeds: [0, 1, 2]
chain: [F1, F2]
elements: {positions: [A-E, F-J, K-O, P-T]}
splits:
  train: {elements: {part: [0.0, 0.8]}}
  test_id: {elements: {part: [0.8, 1.0]}}
  test_cmp: {elements: {positions: [P-T, K-O, F-J, A-E]}}      # seen atoms, each at a new position
  test_ood: {elements: {atoms: U-Z}, size: 625}                # atoms that no training input has
training: {steps: 600}
