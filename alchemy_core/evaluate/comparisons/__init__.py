"""Comparing two sets of predictions, over their records and over seeds."""
