"""Ragged rows, byte matrices, Arrow columns and hashing. Nothing here knows about reasoning."""
