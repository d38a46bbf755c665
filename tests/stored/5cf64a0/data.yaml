seed: 3
elements: {alphabet: 0-5, length: 2-3}
transformations:
  plus: {primitive: add}
  R: {primitive: rot}
  T: {primitive: substitute}
arguments: {plus: {other: element}, R: {n: 1-3}}
definitions: {T: {show: table, count: 2}}
chains: {depth: 2-3, of: [R, T, F3], balance: depth}
size: 24
splits:
  train: {edits: {mode: retry, p: 0.3}, template: named, notation: compact}
  lines: {template: {step: "{number}. {applied} gives {after}.", separator: "\n"}}
  sums: {chain: [plus], template: worked, notation: prose, size: 4}
