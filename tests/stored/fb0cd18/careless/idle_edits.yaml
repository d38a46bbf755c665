chain: F1
size: 4
edits: {mode: slip, p: 0.5}
