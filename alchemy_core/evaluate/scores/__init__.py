"""Scores: the verdicts on a file of predictions, added up to the figures that `alchemy score` prints."""
