version: 1
description: Train on one chain; test it on new elements, on new orders of seen atoms, and on new atoms.
chain: [F1, F2]
elements: {positions: [A-E, F-J, K-O, P-T]}     # the atoms that each position may have
splits:
  train: {elements: {part: [0.0, 0.8]}}
  test_id: {elements: {part: [0.8, 1.0]}}                      # new elements of the same kind
  test_cmp: {elements: {positions: [P-T, K-O, F-J, A-E]}}      # seen atoms in an unseen order
  test_ood: {elements: {atoms: U-Z}}                           # atoms that no training input has
