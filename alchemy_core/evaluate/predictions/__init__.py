"""Asking a model for its outputs, and writing them as predictions. The models themselves come from plugins."""
