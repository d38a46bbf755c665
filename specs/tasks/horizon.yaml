description: At what depth does a model break? Each prompt has its own tables, so nothing can be memorised.
notation: prose
template: named
elements: {alphabet: A-J, length: 3}
transformations:
  T1: {primitive: substitute}
  T2: {primitive: substitute}
  T3: {primitive: substitute}
definitions:
  T1: {show: table}
  T2: {show: table}
  T3: {show: table}
chains: {depth: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256], of: [T1, T2, T3], balance: depth}
size: 480
