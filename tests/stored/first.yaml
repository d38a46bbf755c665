version: 1
seed: 3
elements: {alphabet: A-H, length: [3, 4], part: [0.0, 0.5]}
transformations:
  F1: {n: 3}
  both: {chain: [F1, F3]}
size: 12
mix:
  - {weight: 2, chains: {depth: 2, of: [F1, F2]}}
  - {weight: 1, chain: [both, F2, F1]}
noise: {mode: hybrid, p: 0.1}
