version: 1
description: A cipher that is defined in the prompt. No test has a table that training had.
elements: {alphabet: A-H, length: 3}
transformations:
  T: {primitive: substitute}
definitions:
  T: {show: table, part: [0.9, 1.0]}
chain: [T]
size: 500
splits:
  train: {definitions: {T: {part: [0.0, 0.9]}}, size: 50000}
  test: {}
  by_examples: {definitions: {T: {show: examples, examples: 6}}}
