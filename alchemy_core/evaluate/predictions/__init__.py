"""Asking a model for its outputs."""
