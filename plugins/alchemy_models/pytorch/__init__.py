"""The back end for every architecture and device: PyTorch, with `accelerate` for several processes.

The default model is `transformer.py`, and needs nothing else. All other model types come from `transformers`.
"""
