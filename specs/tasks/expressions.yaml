version: 1
description: Arithmetic modulo 11, with one operator worked out at each step.
# For example:
#   ( 3 + 4 ) * ( 2 - 7 ) [expressions] <think>  ->  7 * ( 2 - 7 ) <think> 7 * 6 <answer> 9
task:
  name: expressions
  operators: 3-5                    # drawn for each record; results are broken down by it
  operations: [+, "-", "*"]         # / works too
  modulus: 11
  part: [0.9, 1.0]                  # parts go by a hash of the prompt, so training never has a test prompt
size: 500
splits:
  train: {task: {part: [0.0, 0.9]}, size: 100000}
  test: {}
  longer: {task: {operators: 6-7}}
