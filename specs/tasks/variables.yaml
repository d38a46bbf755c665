version: 1
description: Variables modulo 11, in a shuffled order, among some that the question does not need.
# For example:
#   c = b + 1 ; a = 3 ; d = a * 2 ; b = a * a ; c ? [variables] <think>  ->  a = 3 <think> b = 9 <think> c = 10 <answer> 10
task:
  name: variables
  steps: 2-4                        # the variables that are needed; drawn for each record
  distractors: 2                    # those that are not
  order: shuffled                   # or forward, or backward
  plan: false                       # with true, the first step lists the needed names, from the question back
  modulus: 11
  part: [0.9, 1.0]                  # parts go by a hash of the prompt, so training never has a test prompt
size: 500
splits:
  train: {task: {part: [0.0, 0.9]}, size: 100000}
  test: {}
  longer: {task: {steps: 5-6}}
