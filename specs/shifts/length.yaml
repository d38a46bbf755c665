version: 1
description: Train at length 4; test on shorter and longer elements.
chain: [F1, F2]
size: 2000
splits:
  train: {elements: {length: 4, part: [0.0, 0.9]}, size: 50000}
  test_id: {elements: {length: 4, part: [0.9, 1.0]}}
  test_shorter: {elements: {length: [2, 3]}}    # lengths share the size equally, as far as they can
  test_longer: {elements: {length: [5, 6]}}
