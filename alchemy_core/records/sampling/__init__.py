"""Sampling: from the index of a record to its chain, its element, its arguments and its definitions."""
