"""Scoring: metrics, diagnosis and rewards."""
