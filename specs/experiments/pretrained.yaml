# The paper's later version fine-tunes models of 8B and 14B.
# This one has 14M parameters, and is downloaded from the Hugging Face Hub. With a GPU, set a larger one.
version: 1
description: Does a pretrained model do better under the paper's shifts?
seeds: [0, 1, 2]
elements: {length: 3, part: [0.9, 1.0]}
chains: [F2 F2, F1 F2, F2 F1]
size: 300
splits:
  train: {elements: {part: [0.0, 0.8]}, size: 20000}
  seen: {}
  new_chain: {chain: F1 F1}
  one_new: {chain: F1 F3}
  both_new: {chain: F3 F3}
model: {pretrained: EleutherAI/pythia-14m}
training: {steps: 600, batch_size: 16, lr: 3e-4}
labels:
  seen: The training chains
  new_chain: A new chain of known transformations
  one_new: One new transformation
  both_new: Only new transformations
