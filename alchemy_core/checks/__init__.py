"""Checks of files, splits and primitives."""
