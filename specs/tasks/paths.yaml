version: 1
description: The path from the centre of a star to the end of one arm. The edges come shuffled.
# For example:
#   g e , o l , o m , m n , l g , n d ; o d ? [paths] <think>  ->  d <think> n <think> m <think> o <answer> o m n d
task:
  name: paths
  arms: 2-3                         # drawn for each record; picking an arm by chance is right once in so many
  length: 3                         # edges in each arm
  walk: backward                    # or search, which tries arms from the centre and backs out of dead ends
  part: [0.9, 1.0]                  # parts go by a hash of the prompt, so training never has a test prompt
size: 500
splits:
  train: {task: {part: [0.0, 0.9]}, size: 100000}
  test: {}
  longer: {task: {length: 4}}
