elements: {alphabet: A-D, length: 3}
transformations: {L: {primitive: largest}}
chain: F1 F2 F3 L
size: 6
splits:
  train: {edits: {mode: late_slip, p: 0.5}, notation: barred}
  test: {template: counted}
