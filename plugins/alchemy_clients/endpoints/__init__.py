"""Asking a model behind an OpenAI-compatible endpoint. `predictions.py` puts the parts together."""
