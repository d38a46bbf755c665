version: 1
description: Column addition of two numbers, with each column and its carry as the working.
elements: {alphabet: 0-9, length: 2-4, part: [0.9, 1.0]}
transformations:
  plus: {primitive: add}
arguments:
  plus: {other: element}            # a second number of the same length
chain: [plus]
template: worked
size: 600
splits:
  train: {elements: {part: [0.0, 0.9]}, size: 50000}
  test: {}
  longer: {elements: {length: 5}}
