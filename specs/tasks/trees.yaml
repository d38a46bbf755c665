version: 1
description: Transformations that nest. The second element of [append] is a problem of its own.
# For example:
#   A B [F1] [append] ( C D [F2] ) [trees] <think>  ->  N O [append] ( C D [F2] ) <think> N O [append] ( D C ) <answer> N O D C
elements: {alphabet: A-Z, length: 2}
transformations:                    # F1, F2 and F3 are there already
  append: {primitive: append}
arguments:
  append: {other: element}          # a second element makes it a binary operator
task:
  name: trees
  steps: 2-4                        # transformations in all; drawn for each record
  of: [F1, F2, append]
  part: [0.9, 1.0]                  # parts go by a hash of the prompt, so training never has a test prompt
size: 500
splits:
  train: {task: {part: [0.0, 0.9]}, size: 100000}
  test: {}
  longer: {task: {steps: 5-6}}
