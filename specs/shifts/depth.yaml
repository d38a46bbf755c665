version: 1
description: Train mostly at depth 2, with a tenth at depth 3; test at depths 1 to 4.
chains: {of: [F1, F2], depth: 2}    # every chain of these, at this depth
elements: {part: [0.9, 1.0]}
size: 2000
splits:
  train:
    elements: {part: [0.0, 0.9]}
    size: 50000
    mix:
      - {weight: 0.9, chains: {depth: 2}}
      - {weight: 0.1, chains: {depth: 3}}
  test_1: {chains: {depth: 1}}
  test_2: {chains: {depth: 2}}
  test_3: {chains: {depth: 3}}
  test_4: {chains: {depth: 4}}
