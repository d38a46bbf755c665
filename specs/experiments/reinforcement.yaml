# Does reinforcement teach a model to compose what it knows? After Yuan et al. (arXiv 2509.25123).
# It is taught eight tables, one at a time. It then practises pairs of five of them, with only right or wrong to go by.
version: 1
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
elements: {alphabet: A-H, length: 1}
transformations:
  a: {primitive: substitute, seed: 1}
  b: {primitive: substitute, seed: 2}
  c: {primitive: substitute, seed: 3}
  d: {primitive: substitute, seed: 4}
  e: {primitive: substitute, seed: 5}
  f: {primitive: substitute, seed: 6}
  g: {primitive: substitute, seed: 7}
  h: {primitive: substitute, seed: 8}
template: named
splits:
  train: {chains: {depth: 1, of: a b c d e f g h}}
  practice: {chains: {depth: 2, of: a b c d e}}
  practised: {chains: {depth: 2, of: a b c d e}}
  unpractised: {chains: {depth: 2, of: f g h}}
  triples: {chains: {depth: 3, of: a b c d e}, size: 200}
model: {layers: 2, positions: rotary}
stages:
  - {split: train, steps: 500, lr: 8e-3}
  - {split: practice}
sweep:
  recipe:
    grpo: {stages.1.objective: grpo, training.lr: 1e-3}
    rejection: {stages.1.objective: self_label, stages.1.keep: right, training.lr: 1e-3}
    taught: {training.lr: 8e-3}
    longer: {stages.1.split: train, training.lr: 8e-3}
training: {steps: 400}
decoding: {samples: 8, temperature: 1}
labels:
  practised: Practised pairs
  unpractised: Pairs of the other three
  recipe: Then trained by
  recipe=rejection: Its own right samples
  recipe=taught: True traces of the pairs
  recipe=longer: More single tables
