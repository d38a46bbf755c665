version: 1
description: The paper's four scenarios. Training has three of the four pairs of F1 and F2, and never F3 or F4.
transformations:
  F4: {primitive: swap_ends}
elements: {part: [0.9, 1.0]}        # the tests inherit these elements and this size
size: 2000
splits:
  train:
    chains: [[F1, F1], [F1, F2], [F2, F1]]
    elements: {part: [0.0, 0.9]}    # disjoint from the tests by construction
    size: 50000
  test_id: {chain: [F1, F2]}        # a seen chain
  test_cmp: {chain: [F2, F2]}       # seen transformations, in an unseen chain
  test_pood: {chain: [F1, F3]}      # one transformation is unseen
  test_ood: {chain: [F3, F4]}       # all are
