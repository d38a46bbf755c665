size: 4
splits:
  other: {chain: F1 F2}
  train: {chains: {depth: 4, part: [0, 0.5]}}
  test: {chains: {depth: 3-4, part: [0.5, 1], unlike: other}}
