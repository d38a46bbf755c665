# Train on clean prompts, and test on noisy ones: by mode, and by the field that is hit.
version: 1
description: How much noise in the prompt does a model survive that was trained on clean prompts?
seeds: [0, 1, 2]
chain: [F1, F2]
elements: {part: [0.9, 1.0]}
size: 500
splits:
  train: {elements: {part: [0.0, 0.9]}, size: 50000, noise: null}
  insert: {noise: {mode: insert}}
  delete: {noise: {mode: delete}}
  modify: {noise: {mode: modify}}
  hybrid: {noise: {mode: hybrid}}
  hybrid_element: {noise: {domain: element}}
  hybrid_transformation: {noise: {domain: transformation}}
  hybrid_instruction: {noise: {domain: instruction}}
sweep:
  noise.p: [0, 0.05, 0.1, 0.2, 0.3]
training: {steps: 600}
labels:
  noise.p: Share of tokens hit
  hybrid_element: Hybrid, on the element
  hybrid_transformation: Hybrid, on the transformations
  hybrid_instruction: Hybrid, on the instruction
