"""Models as the lab sees them: tokenizers, decoding, checkpoints, and the interface that a back end fills in.

Nothing here computes a model. That is the job of the back ends, which come from plugins (see `backends.py`).
"""
