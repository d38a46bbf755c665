"""Comparisons: how much better one set of predictions is than another, over their records and over seeds."""
