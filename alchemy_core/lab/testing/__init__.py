"""Testing a trained model: its outputs on each split, probes of its layers, and the shortcut that it must beat."""
